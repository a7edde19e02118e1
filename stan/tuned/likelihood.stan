// Twin of reference/likelihood.stan, with the heavy steps in C++ (externals.hpp).
#include kernels.stan
#include choices.stan

vector tuned_distances(matrix z, matrix weight, real rho, data int euclidean, data real smoothing,
                       data array[] int pair_row, data array[] int pair_first,
                       data array[] int pair_second);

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

/** A built-in kernel, in its own unit, as the tau, rate, floor and exponent of kernel.hpp. */
vector kernel_shape(int kernel, vector theta, real slope) {
  vector[4] shape;
  shape[1] = kernel == 2 ? 2 : theta[1];
  shape[2] = pow(kernel_unit(kernel, theta, slope), shape[1])
             * (kernel == 1 ? theta[2] : 1 / theta[kernel == 2 ? 1 : 2]);
  shape[3] = kernel == 1 ? theta[3] : 0;
  shape[4] = kernel == 2 ? (theta[1] + 1) / 2 : theta[3];
  return shape;
}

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
  vector[size(pair_row)] distance = tuned_distances(z, weight, rho, euclidean, smoothing, pair_row,
                                                    pair_first, pair_second);
  vector[size(pair_row)] log_s = kernel_log_similarity(distance, kernel, theta, slope);
  return choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
}
