// The log similarity of each pair, which later parts may change before the responses use it.
functions {
  #include pair_similarity.stan
}
likelihood {
  vector[n_pairs] log_s = pair_log_similarity(z_raw, weight, rho, kernel_theta, slope, kernel,
                                              euclidean, smoothing, pair_row, pair_first,
                                              pair_second);
}
