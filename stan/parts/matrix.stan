// The cells of matrices, standardised: normal about offset + gain * closeness.
data {
  int<lower=0> n_matrices, n_cells;
  array[n_matrices] int<lower=1, upper=n_rows> matrix_row;
  array[n_matrices, 4] int<lower=1> matrix_trait; // places: log power, offset, log gain, log noise
  array[n_matrices] int<lower=1> matrix_count; // the cells come matrix by matrix
  array[n_cells] int<lower=1, upper=n_pairs> cell_pair;
  vector[n_cells] cell_value;
  real<lower=0> least_cell_noise;
}
likelihood {
  {
    int done = 0;
    for (m in 1 : n_matrices) {
      real power = exp(trait[matrix_trait[m, 1]]);
      real gain = exp(trait[matrix_trait[m, 3]]);
      real noise = least_cell_noise + exp(trait[matrix_trait[m, 4]]);
      vector[2] line = gain * closeness_line(power, typical_log_s[matrix_row[m]],
                                             near_log_s[matrix_row[m]]);
      real intercept = trait[matrix_trait[m, 2]] + line[1];
      vector[matrix_count[m]] miss;
      for (i in 1 : matrix_count[m]) {
        miss[i] = fma(line[2], exp(power * log_s[cell_pair[done + i]]), intercept)
                  - cell_value[done + i];
      }
      log_likelihood -= 0.5 * dot_self(miss) / square(noise)
                        + matrix_count[m] * log(noise * sqrt(2 * pi()));
      done += matrix_count[m];
    }
  }
}
