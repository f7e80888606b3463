title: Polynomials through ten noisy points
teaching: true
description: >-
  Points of a sine curve with Gaussian noise, after chapter 1 of Bishop's Pattern Recognition and Machine Learning.
  The noise is drawn here, so the coefficients are not the book's.
source:
  simulate:
    inputs:
      x: {distribution: uniform, low: 0, high: 1}
    mean: sin(2 * pi * x)
    noise: {sd: 0.3}
    train: {size: 10, evenly_spaced: true}
    test: 1000
    # The first seed whose ten training errors are about as large as the sd says; seeds 0 and 1 give about 0.2.
    seed: 2
    learning_curves: {models: [degree_3, degree_9], sizes: [10, 15, 30, 100, 300, 1000]}
  credit: Simulated by heldout
split: {by: column, column: split}
models:
  degree:
    formula: y ~ poly(x, {degree}, raw=True)
    sweep: {degree: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
  ridge:
    formula: y ~ poly(x, 9, raw=True)
    ridge: {standardize: false}
    sweep: {ridge: [1.0e-10, 1.0e-8, 1.0e-6, 1.0e-4, 0.01, 1]}
assume:
  - that: x >= 0 and x <= 1
    otherwise: The ridge strengths are for powers of an x between 0 and 1, and mean something else on another scale.
