// The speed baseline: ranked choices under the exponential kernel, one trial after another.
data {
  int n_stimuli, n_dimensions, n_trials;
  array[n_trials, 9] int shown; // the query, the references with the selected first, then zeros
  array[n_trials] int n_references, n_select;
}
parameters {
  matrix[n_stimuli, n_dimensions] z;
  real<lower=0> spread, tau, gamma;
}
model {
  spread ~ lognormal(0, 1);
  tau ~ lognormal(0, 0.4);
  gamma ~ lognormal(-5, 2);
  to_vector(z) ~ normal(0, spread);
  for (trial in 1 : n_trials) {
    int count = n_references[trial];
    vector[count] similarity;
    for (option in 1 : count) {
      real gap = distance(z[shown[trial, 1]], z[shown[trial, option + 1]]);
      similarity[option] = exp(-pow(gap, tau)) + gamma;
    }
    for (rank in 1 : n_select[trial]) {
      target += log(similarity[rank]) - log(sum(similarity[rank : count]));
    }
  }
}
