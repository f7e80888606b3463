title: House prices in Ames, Iowa
teaching: true
description: Homes sold in Ames from 2006 to 2010, with the price of each and its living area above ground.
optional: true
source:
  files:
    - name: AmesHousing.txt
      urls:
        - https://jse.amstat.org/v19n3/decock/AmesHousing.txt
        - https://raw.githubusercontent.com/rasbt/machine-learning-book/35ab3774e8e249c43a98209d8efd94c060102003/ch09/AmesHousing.txt
      sha256: 6cfe6cb525ba437de428653a1040e2aed7d696640bf75203786a6d7a0e67cfcc
  credit: De Cock (2011), Journal of Statistics Education 19(3)
  terms: For teaching use, with citation
rename:
  SalePrice: price
  Gr Liv Area: area
  Overall Qual: quality
  Year Built: built
  Lot Area: lot
  Bldg Type: building
columns:
  price: {label: Sale price, unit: $}
  area: {label: Living area, unit: sq ft}
  quality: {label: Overall quality, unit: 1 to 10}
  built: {label: Year built}
  lot: {label: Lot area, unit: sq ft}
  building: {label: Type of building}
split: {by: random, test: 0.2, seed: 0}
pairs: [area, quality, built, price]
final_fit: true
models:
  line:
    formula: price ~ area
    # Prices in one neighbourhood are correlated, beyond what any model here explains.
    errors: &robust {kind: cluster, column: Neighborhood}
  line_absolute:
    formula: price ~ area
    family: laplace
  lognormal:
    formula: price ~ log(area)
    family: lognormal
    errors: *robust
    # Prices that scatter by a percentage, not by a sum.
  several:
    formula: price ~ log(area) + quality + built + log(lot) + building
    family: lognormal
    errors: *robust
  degree_7:
    formula: price ~ poly(area, 7)
    errors: *robust
    # A polynomial with too much freedom where houses are few.
questions:
  square_foot: {model: several, slope: area}
claims:
  - {what: Sales, of: {rows: raw}, published: 2930, tolerance: 0, citation: De Cock (2011)}
assume:
  - that: area > 300 and area < 6000 and price > 10000 and price < 1000000
    otherwise: These are not the square feet and dollars of a house in Ames, so the price of a square foot is wrong. Check the units.
