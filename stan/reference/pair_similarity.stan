#include bias.stan
#include distance.stan
#include kernels.stan

/** `form` and `pairs` are as in parts/pairs.stan. */
vector pair_log_similarity(matrix z, matrix weight, real rho, vector theta, vector bias,
                           data real slope, data real smoothing, data array[] int form,
                           data array[,] int pairs) {
  vector[size(pairs[1])] distance = pair_distances(z, weight, rho, form[2], smoothing, pairs);
  return with_bias(kernel_log_similarity(distance, form[1], theta, slope), bias, pairs);
}
