// The pair table: each distinct pair of stimuli, under each row of weights that judged it.
data {
  int<lower=1> n_pairs;
  array[n_pairs] int<lower=1, upper=n_rows> pair_row;
  array[n_pairs] int<lower=1, upper=N> pair_first, pair_second;
}
likelihood {
  // Folding each axis's factor into its weights spares a product for every coordinate.
  matrix[n_rows, D] weight;
  for (d in 1 : D) {
    real factor = pow(square(axis_factor[d]), rho / 2) * exp(-log_weight_centre[d]);
    for (row in 1 : n_rows) {
      weight[row, d] = factor * exp(log_weight[row, d]);
    }
  }
}
