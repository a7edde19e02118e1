// Selections among options, in proportion to the similarities of their pairs in the embedding.
functions {
  #include embedded_answers.stan
}
data {
  int<lower=0> n_choice_pairs, n_blocks, n_options, n_trials; // see selection_log_likelihood
  array[3, n_choice_pairs] int<lower=1, upper=max({N, N * n_maps, n_rows})> choice_pairs;
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_choice_pairs> option;
  array[n_trials] int<lower=1, upper=max(1, n_lapses)> lapse_row;
}
transformed data {
  array[5] int choice_form = append_array(form, {1}); // the last: the options have pairs in turn
  for (k in 1 : n_options) {
    choice_form[5] *= option[k] == k;
  }
}
likelihood {
  vector[n_trials > 0 ? max(1, n_lapses) : 0] choice_totals; // of each lapse rate's trials
  if (n_trials > 0) {
    choice_totals = embedded_choices(points, weight, rho, kernel_theta, point_bias, slope,
                                     smoothing, choice_form, choice_pairs, lapse, sharpness,
                                     blocks, option, lapse_row);
    log_likelihood += sum(choice_totals);
  }
}
