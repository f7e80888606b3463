title: MNIST handwritten digits
description: Images of the digits 0 to 9, each 28 × 28 grey pixels.
source:
  reader: mnist
  files:
    - name: train-images-idx3-ubyte.gz
      urls:
        - https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz
        - https://storage.googleapis.com/cvdf-datasets/mnist/train-images-idx3-ubyte.gz
      sha256: 440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609
    - name: train-labels-idx1-ubyte.gz
      urls:
        - https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz
        - https://storage.googleapis.com/cvdf-datasets/mnist/train-labels-idx1-ubyte.gz
      sha256: 3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c
    - name: t10k-images-idx3-ubyte.gz
      urls:
        - https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz
        - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-images-idx3-ubyte.gz
      sha256: 8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6
    - name: t10k-labels-idx1-ubyte.gz
      urls:
        - https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz
        - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-labels-idx1-ubyte.gz
      sha256: f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6
  credit: LeCun, Bottou, Bengio and Haffner (1998)
  terms: CC BY-SA 3.0
fallback: mnist_sample
split: {by: column, column: split}
image: {prefix: pixel, width: 28}
models:
  components:
    formula: digit ~ pca(starts_with('pixel', divide_by=255), 40)
    family: categorical
  pixels:
    formula: digit ~ starts_with('pixel', divide_by=255)
    family: categorical
    ridge: {strength: 10, standardize: false}
  quadratic:
    formula: digit ~ pca(starts_with('pixel', divide_by=255), 40, degree=2)
    family: categorical
    # The best of 10, 30 and 100 on a sixth of the training images, held out.
    ridge: {strength: 30, standardize: false}
claims:
  - {what: Training images, of: {rows: train}, published: 60000, tolerance: 0, citation: &paper "LeCun, Bottou, Bengio and Haffner (1998)"}
  - {what: Test images, of: {rows: test}, published: 10000, tolerance: 0, citation: *paper}
assume:
  # A pixel at the centre of the image. The sine is 0 at every whole number.
  - that: pixel406 >= 0 and pixel406 <= 255 and abs(sin(pi * pixel406)) < 0.000001
    otherwise: >-
      Pixels are not whole numbers from 0 to 255, so divide_by=255 gives the ridge penalty another strength than
      is meant. Leave the pixels as they are in the files.
