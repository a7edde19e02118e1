// The pair table: each distinct pair of stimuli, under each row of weights that judged it.
data {
  int<lower=1> n_pairs;
  array[n_pairs] int<lower=1, upper=n_rows> pair_row;
  array[n_pairs] int<lower=1, upper=N> pair_first, pair_second;
}
likelihood {
  // Folding each axis's factor into its weights spares a product for every coordinate.
  vector[D] weight_factor = pow(square(axis_factor), rho / 2) .* exp(-log_weight_centre);
  matrix[n_rows, D] weight = diag_post_multiply(exp(log_weight), weight_factor);
}
