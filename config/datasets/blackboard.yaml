title: A line through three points
teaching: true
description: >-
  The lecture's blackboard example, small enough to check by hand. Its seven points are made up to suit the process
  Y = 2X − 1 + ε. The range of X and the size of the noise are this file's choice.
source:
  simulate:
    inputs:
      x: {distribution: uniform, low: 0, high: 3}
    mean: 2 * x - 1
    noise: {sd: 0.5}
    train:
      points: [{x: 0, y: -1}, {x: 2, y: 4}, {x: 2, y: 3}]
    test:
      points: [{x: 1, y: 0}, {x: 2, y: 3}, {x: 3, y: 5}, {x: 0, y: -1}]
    at: [{x: 0}, {x: 1}, {x: 2}, {x: 3}]
    repeats: 100
    learning_curves: {sizes: [3, 5, 10, 30, 100, 1000]}
  credit: The points are from Johanni Brea, Introduction to Machine Learning, EPFL
split: {by: column, column: split}
models:
  line: {formula: y ~ x}
claims:
  - what: Intercept θ₀
    of: {model: line, term: Intercept}
    published: -1
    tolerance: &rounding 1.0e-9
    citation: &slides Johanni Brea, Introduction to Machine Learning, EPFL
  - {what: Slope θ₁, of: {model: line, term: x}, published: 2.25, tolerance: *rounding, citation: *slides}
  - what: Training loss, 1/6
    of: {model: line, metric: mse, split: train}
    published: 0.1666666667
    tolerance: *rounding
    citation: *slides
  - what: Maximum-likelihood σ², 1/6
    of: {model: line, summary: dispersion_ml}
    published: 0.1666666667
    tolerance: *rounding
    citation: *slides
  - what: Test loss
    of: {model: line, metric: mse, split: test}
    published: 0.21875
    tolerance: *rounding
    citation: *slides
    reason: >-
      The slide computes (0.25² + 0.5² + 0.75² + 0²) / 4. But at the first test point, (1, 0), the line predicts
      1.25, so that residual has size 1.25, not 0.25.
assume:
  - that: x >= 0 and x <= 3
    otherwise: The blackboard's x runs from 0 to 3, and its slope is for a step of 1 on that scale.
