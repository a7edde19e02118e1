// Two log similarities for each row of weights: at the typical distance between two stimuli, and
// at a near one. Ratings, matrices and sorts are stated against these.
data {
  real<lower=0, upper=1> near_share; // of the typical distance
  // For optimising alone. Closeness hardly depends on the space's size, so the prior on the
  // coordinates would shrink that to nothing.
  real<lower=0> size_pull, pulled_size;
}
model {
  if (size_pull > 0) {
    real total_variance = 0;
    for (d in 1 : D) {
      vector[N] axis = z_raw[ : , d];
      total_variance += dot_self(axis) / N - square(sum(axis) / N);
    }
    target += -0.5 * size_pull * square(log(total_variance) / 2 - log(pulled_size));
  }
}
likelihood {
  vector[n_traits > 0 ? n_rows : 0] typical_log_s, near_log_s, typical_squared;
  if (n_traits > 0) {
    vector[D] typical_gap;
    vector[n_rows] typical, near;
    for (d in 1 : D) {
      vector[N] axis = z_raw[ : , d];
      typical_gap[d] = pow(2 * (dot_self(axis) - square(sum(axis)) / N) / (N - 1), rho / 2);
    }
    typical = weight * typical_gap;
    for (row in 1 : n_rows) {
      typical_squared[row] = euclidean ? typical[row] : pow(typical[row], 2 / rho);
      typical[row] = sqrt(typical_squared[row] + square(smoothing));
      near[row] = sqrt(typical_squared[row] * square(near_share) + square(smoothing));
    }
    typical_log_s = kernel_log_similarity(typical, kernel, kernel_theta, slope);
    near_log_s = kernel_log_similarity(near, kernel, kernel_theta, slope);
  }
}
