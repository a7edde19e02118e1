// Twin of reference/pair_similarity.stan. The C++ answers NaN where similarities underflow.
#include kernels.stan

vector tuned_distances(matrix z, matrix weight, real rho, data int euclidean, data real smoothing,
                       data array[] int pair_row, data array[] int pair_first,
                       data array[] int pair_second);

vector tuned_log_similarities(matrix z, matrix weight, real rho, vector shape,
                              data int exponential, data int euclidean, data real smoothing,
                              data array[] int pair_row, data array[] int pair_first,
                              data array[] int pair_second);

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
  if (kernel > 0) {
    vector[size(pair_row)] log_s = tuned_log_similarities(z, weight, rho,
                                     kernel_shape(kernel, theta, slope),
                                     kernel == 1, euclidean, smoothing, pair_row, pair_first,
                                     pair_second);
    if (!is_nan(log_s[1])) {
      // The C++ leaves out the heavy-tailed kernel's height, kappa^-alpha.
      return kernel == 3 ? log_s - theta[3] * log(theta[2]) : log_s;
    }
  }
  vector[size(pair_row)] distance = tuned_distances(z, weight, rho, euclidean, smoothing, pair_row,
                                                    pair_first, pair_second);
  return kernel_log_similarity(distance, kernel, theta, slope);
}
