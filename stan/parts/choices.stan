// Selections among options, in proportion to their pairs' similarities.
functions {
  #include choice_likelihood.stan
}
data {
  int<lower=0> n_blocks, n_options, n_trials; // see selection_log_likelihood
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_pairs> option;
  array[n_trials] int<lower=1> lapse_row;
}
likelihood {
  if (n_trials > 0) {
    log_likelihood += choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
  }
}
