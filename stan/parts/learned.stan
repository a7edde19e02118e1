// Parameters that the user either fixes or gives a prior.
functions {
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
}
data {
  int<lower=1> n_theta;
  int<lower=0> n_learned;
  vector[n_theta] theta_fixed;
  array[n_learned] int<lower=1, upper=n_theta> learned; // the places of those with priors
  array[n_learned] int<lower=1, upper=5> prior_family;
  vector[n_learned] prior_a, prior_b, lowest, highest;
}
parameters {
  vector<lower=lowest, upper=highest>[n_learned] theta_learned;
}
transformed parameters {
  vector[n_theta] theta = theta_fixed;
  for (i in 1 : n_learned) {
    theta[learned[i]] = theta_learned[i];
  }
}
model {
  for (i in 1 : n_learned) {
    target += chosen_prior_lpdf(theta[learned[i]] | prior_family[i], prior_a[i], prior_b[i]);
  }
}
