// Selections among options, in proportion to the similarities that an earlier part gives.
functions {
  #include choice_likelihood.stan
}
data {
  int<lower=1> n_blocks, n_options, n_trials; // see selection_log_likelihood
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_pairs> option;
  array[n_trials] int<lower=1, upper=max(1, n_lapses)> lapse_row;
}
likelihood {
  vector[max(1, n_lapses)] choice_totals // of each lapse rate's trials
    = choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
  log_likelihood += sum(choice_totals);
}
