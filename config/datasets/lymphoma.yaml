title: Lymphoma from gene expression
teaching: true
description: >-
  The expression of 4,026 genes in 62 patients, used to tell diffuse large B-cell lymphoma (DLBCL) from follicular
  lymphoma and chronic lymphocytic leukaemia.
optional: true
source:
  reader: lymphoma
  files:
    - name: lymphoma.RData
      urls:
        - https://raw.githubusercontent.com/cran/spls/e3a2ab62ead4c84f78baf81bd3ecda4e70316961/data/lymphoma.RData
      sha256: 932cc4efeb7fff81b96233eb2e8fd55dc00aa0ccf25c672a4b957dded3c889a8
  credit: Alizadeh et al. (2000), as prepared in the R package spls
  terms: GPL 2 or later
columns:
  diagnosis: {label: Diagnosis, levels: {FL: other, CLL: other, DLBCL: DLBCL}}
split: {by: none}
# So few patients leave none to set aside, so each is predicted by a fit to the others.
cross_validation: {folds: 5, seed: 0}
models:
  genes:
    formula: diagnosis ~ starts_with('gene')
    family: binomial
    ridge: cv
assume:
  - that: abs(gene1) < 15 and abs(gene4026) < 15
    otherwise: These are not standardised log ratios, so the coefficients are on another scale than the page says. Check the file.
