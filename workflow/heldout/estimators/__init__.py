"""From a design, a response and a family to a FittedModel."""
