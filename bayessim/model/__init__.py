"""From a model and trials to a fit: priors, Stan data, starting points and sampling."""
