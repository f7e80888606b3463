title: Ames house prices, ordinary sales
source:
  url: https://jse.amstat.org/v19n3/decock/AmesHousing.txt
  sha256: 6cfe6cb525ba437de428653a1040e2aed7d696640bf75203786a6d7a0e67cfcc
  credit: De Cock (2011), Journal of Statistics Education 19(3)
  terms: For teaching use, with citation
rename: {SalePrice: price, Gr Liv Area: area, Lot Frontage: frontage, MS Zoning: zone, Overall Qual: quality}
derive:
  age: "`Yr Sold` - `Year Built`"
  fireplace: Fireplaces > 0
exclude:
  - {where: "`Sale Condition` != 'Normal'", reason: not an ordinary sale}
  - {where: area > 4000, reason: very large}
  - {where: "zone not in ['low density', 'denser', 'floating village']", reason: not residential}
columns:
  price: {label: Sale price, unit: $}
  area: {label: Living area, unit: sq ft}
  age: {label: Age, unit: years}
  quality: {label: Overall quality, unit: points}
  frontage: {label: Lot frontage, unit: ft, fill: median}
  zone:
    label: Zoning
    levels: {RL: low density, RM: denser, RH: denser, FV: floating village}
    reference: low density
split: {by: random, test: 0.2, seed: 0}
final_fit: true
models:
  area_only: {formula: price ~ area, errors: {kind: hc3}}
  full:
    formula: price ~ log(area) + bs(age, df=4) + quality + frontage + fireplace + zone
    family: lognormal
    errors: {kind: hc3}
predict: for_sale.csv
