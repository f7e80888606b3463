"""From a model and its training rows to a FittedModel.

A fit is three independent choices. The *family* is the likelihood. An *estimator* finds its optimum, and
hands over a `Solution`. The *covariance* is then made from that solution's information and scores.
"""
