/**
 * Log density, up to a constant, of a prior that arrives as data, so that a change of prior needs
 * no new build. The families are numbered as in bayessim/similarity/priors.py.
 */
real chosen_prior_lpdf(real x, int family, real a, real b) {
  if (family == 1) {
    return lognormal_lpdf(x | a, b);
  }
  if (family == 2) {
    return normal_lpdf(x | a, b);
  }
  if (family == 3) {
    return (a - 1) * log(x) - b * x;
  }
  if (family == 4) {
    return (a - 1) * log(x) + (b - 1) * log1m(x);
  }
  return 0; // uniform between the parameter's bounds
}
