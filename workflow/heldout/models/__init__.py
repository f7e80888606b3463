"""From a design, a response and a family to coefficients and predictive distributions."""
