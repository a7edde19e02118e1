// The log similarities of a table of pairs, for parts that are written in the Stan language.
functions {
  #include pair_similarity.stan
}
data {
  int<lower=0> n_pairs;
  array[3, n_pairs] int<lower=1, upper=max({N, N * n_maps, n_rows})> pairs;
}
likelihood {
  vector[n_pairs] log_s;
  if (n_pairs > 0) {
    log_s = pair_log_similarity(points, weight, rho, kernel_theta, point_bias, slope, smoothing,
                                form, pairs);
  }
}
