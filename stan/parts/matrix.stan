// The cells of matrices: normal about offset + gain * closeness. A set is the matrices that share
// a unit. Its cells are standardised, and so is their closeness, so that the priors of offset and
// gain favour no steepness of the kernel.
functions {
  #include closeness.stan
}
data {
  int<lower=0> n_matrix_sets, n_matrices, n_cells;
  array[n_matrices] int<lower=1, upper=n_rows> matrix_row;
  array[n_matrices, 4] int<lower=1> matrix_trait; // places: log power, offset, log gain, log noise
  array[n_matrix_sets] int<lower=1> set_count; // the cells come set by set,
  array[n_matrices] int<lower=1> matrix_count; // and matrix by matrix
  array[n_cells] int<lower=1, upper=n_pairs> cell_pair;
  array[n_cells, 2] int<lower=0> cell_trait; // places of its stimuli's log asymmetries, or 0
  vector[n_cells] cell_value;
  real<lower=0> least_cell_noise, least_closeness_variance;
}
likelihood {
  if (n_matrices > 0) {
    vector[n_cells] closeness;
    int done = 0;
    for (m in 1 : n_matrices) {
      real power = exp(trait[matrix_trait[m, 1]]);
      vector[2] line = closeness_line(power, typical_log_s[matrix_row[m]],
                                      near_log_s[matrix_row[m]]);
      for (i in done + 1 : done + matrix_count[m]) {
        real log_cell = power * log_s[cell_pair[i]];
        if (cell_trait[i, 1] > 0) {
          log_cell += trait[cell_trait[i, 2]] - trait[cell_trait[i, 1]];
        }
        closeness[i] = fma(line[2], exp(log_cell), line[1]);
      }
      done += matrix_count[m];
    }
    done = 0;
    for (count in set_count) {
      vector[count] own = segment(closeness, done + 1, count);
      own -= mean(own);
      closeness[done + 1 : done + count] = own
                                           / sqrt(dot_self(own) / count + least_closeness_variance);
      done += count;
    }
    done = 0;
    for (m in 1 : n_matrices) {
      int count = matrix_count[m];
      real noise = least_cell_noise + exp(trait[matrix_trait[m, 4]]);
      vector[count] miss = fma(exp(trait[matrix_trait[m, 3]]), segment(closeness, done + 1, count),
                               trait[matrix_trait[m, 2]] - segment(cell_value, done + 1, count));
      log_likelihood -= 0.5 * dot_self(miss) / square(noise) + count * log(noise * sqrt(2 * pi()));
      done += count;
    }
  }
}
