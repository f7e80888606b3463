title: Enron spam
description: >-
  E-mail of six Enron employees (ham) mixed with spam from other sources, as labelled by the corpus's authors.
  These are real people's messages, so the report shows words and counts, and no message.
source:
  reader: enron
  # The publisher's own host comes second: it is reported to send a certificate chain that Python refuses.
  files:
    - name: enron1.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron1.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron1.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron1.tar.gz
      sha256: 3d6a1fcced6c30b1701a3fd04c6b912d7046208f6ef6f4fdcf022f64bdc6c32f
      members_sha256: 26ff47e0d8e5ed9df936cce61420a0cd3e32c011f1c7ee61a0a93c27ef13b956
    - name: enron2.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron2.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron2.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron2.tar.gz
      sha256: 9b5bf5c4844eb4ecead52de8c676ff8761c2d7037fdc175851c88ef52c827315
      members_sha256: 2921040c7094a3309e8e7454a6fbe49feb8d65c39dda520b1a3950e295d1b3d3
    - name: enron3.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron3.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron3.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron3.tar.gz
      sha256: 9321ca1c195b45b6f0fb795963a8020ff317e7ebac2c102205272f0b91a1ac0b
      members_sha256: 848fb1b5e7940d02483df5e0281841163012647cf2cc3d9b8c3e352a040e774f
    - name: enron4.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron4.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron4.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron4.tar.gz
      sha256: 61be71c59d7e9fdf99df63b814ddbeb18e0c9e8a69ce691d8e4e8127ed3588aa
      members_sha256: 29710777fdb6816bd9e3a7d18b8ec780a4503649d227d91b0e02d8aa0c6d1d4a
    - name: enron5.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron5.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron5.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron5.tar.gz
      sha256: d7b839c2a7071b6d52f1d76be8d05e66733d872614475fad7522740d7c60540d
      members_sha256: 7d3651bc77d944f7a514badf0872d0cfce5304c8ae051d562d035b72632360df
    - name: enron6.tar.gz
      urls:
        - https://raw.githubusercontent.com/ParthavDesai/m.l._for_email_headers/ce41674fcaa0f2b09859b38ac9f77598016f2b71/data/raw/enron6.tar.gz
        - https://www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron6.tar.gz
        - http://nlp.cs.aueb.gr/software_and_datasets/Enron-Spam/preprocessed/enron6.tar.gz
      sha256: 283f70c45a7d819e0b988536fbb8e21cc17c17a22998403c2255d2c38cbfc5a0
      members_sha256: 1150abf8b7dbf44bd023921540fa455c09d25c7d71b5502b6960775820a8ceab
  credit: Metsis, Androutsopoulos and Paliouras (2006), the Enron-Spam corpus
  terms: No licence is stated
fallback: enron_simulated
exclude:
  - {where: duplicated(text), reason: an exact copy of an earlier message}
split: {by: random, test: 0.2, seed: 0}
# A random split tests on mail of people whom the model knows. Each fold holds out one person's whole mailbox.
cross_validation: {folds: 6, group: corpus}
# Losing a real message costs 9 times as much as letting spam through.
costs:
  ham: {spam: 9}
  spam: {ham: 1}
models:
  common_words:
    formula: label ~ words(text, 100)
    family: binomial
  all_words:
    formula: label ~ tfidf(text)
    family: binomial
    # What strength: cv picks among 1, 0.1, 0.01 and 0.001. Picking again in every fold takes two minutes.
    ridge: {strength: 0.001, standardize: false}
  few_words:
    formula: label ~ words(text, 1000)
    family: binomial
    # Set for a list of words that fits on a page, not for the least error.
    lasso: {strength: 100, standardize: false}
claims:
  - {what: Messages, of: {rows: raw}, published: 33716, tolerance: 0, citation: &paper "Metsis, Androutsopoulos and Paliouras (2006)"}
  - {what: Ham messages, of: {raw_class: ham}, published: 16545, tolerance: 0, citation: *paper}
  - {what: Spam messages, of: {raw_class: spam}, published: 17171, tolerance: 0, citation: *paper}
