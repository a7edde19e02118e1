#include distance.stan
#include kernels.stan

vector pair_log_similarity(matrix z,
                           matrix weight,
                           real rho,
                           vector theta,
                           data real slope,
                           data int kernel,
                           data int euclidean,
                           data real smoothing,
                           data array[] int pair_row,
                           data array[] int pair_first,
                           data array[] int pair_second) {
  vector[size(pair_row)] distance = pair_distances(z, weight, rho, euclidean, smoothing, pair_row,
                                                   pair_first, pair_second);
  return kernel_log_similarity(distance, kernel, theta, slope);
}
