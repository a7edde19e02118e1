// similarities.stan and choices.stan in one step, which the C++ takes in a single pass.
functions {
  #include fused_likelihood.stan
}
data {
  int<lower=1> n_blocks, n_options, n_trials; // see selection_log_likelihood
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_pairs> option;
  array[n_trials] int<lower=1> lapse_row;
  int<lower=1> n_shards, n_threads;
}
likelihood {
  log_likelihood += embedding_log_likelihood(z_raw, weight, rho, kernel_theta, lapse, sharpness,
                      slope, kernel, euclidean, smoothing, pair_row, pair_first, pair_second,
                      blocks, option, lapse_row, n_shards, n_threads);
}
