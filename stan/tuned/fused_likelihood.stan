// Twin of reference/fused_likelihood.stan, with the heavy steps in C++ (externals.hpp).
#include pair_similarity.stan
#include choice_likelihood.stan

real tuned_likelihood(matrix z,
                      matrix weight,
                      real rho,
                      vector shape,
                      vector lapse,
                      vector sharpness,
                      data int exponential,
                      data int euclidean,
                      data real smoothing,
                      data array[] int pair_row,
                      data array[] int pair_first,
                      data array[] int pair_second,
                      data array[,] int blocks,
                      data array[] int option,
                      data array[] int lapse_row,
                      data int n_shards,
                      data int n_threads);

real embedding_log_likelihood(matrix z,
                              matrix weight,
                              real rho,
                              vector theta,
                              vector lapse,
                              vector sharpness,
                              data real slope,
                              data int kernel,
                              data int euclidean,
                              data real smoothing,
                              data array[] int pair_row,
                              data array[] int pair_first,
                              data array[] int pair_second,
                              data array[,] int blocks,
                              data array[] int option,
                              data array[] int lapse_row,
                              data int n_shards,
                              data int n_threads) {
  if (kernel > 0) {
    real total = tuned_likelihood(z, weight, rho, kernel_shape(kernel, theta, slope), lapse,
                                  sharpness, kernel == 1, euclidean, smoothing, pair_row,
                                  pair_first, pair_second, blocks, option, lapse_row, n_shards,
                                  n_threads);
    if (!is_nan(total)) {
      return total;
    }
  }
  vector[size(pair_row)] log_s = pair_log_similarity(z, weight, rho, theta, slope, kernel,
                                   euclidean, smoothing, pair_row, pair_first, pair_second);
  return choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
}
