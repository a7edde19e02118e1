// Twin of reference/pair_similarity.stan (needs embedded_steps.hpp).
// The C++ answers NaN where similarities underflow.
#include bias.stan
#include kernels.stan

vector tuned_log_similarities(matrix z, matrix weight, real rho, vector shape, vector bias,
                              data real smoothing, data array[] int form, data array[,] int pairs);

/** A built-in kernel, in its own unit, as the `Shape` of kernel.hpp. */
vector kernel_shape(int kernel, vector theta, real slope) {
  vector[5] shape;
  shape[1] = kernel == 2 ? 2 : theta[1];
  shape[2] = pow(kernel_unit(kernel, theta, slope), shape[1])
             * (kernel == 1 ? theta[2] : 1 / theta[kernel == 2 ? 1 : 2]);
  shape[3] = kernel == 1 ? theta[3] : 0;
  shape[4] = kernel == 2 ? (theta[1] + 1) / 2 : theta[3];
  shape[5] = kernel == 3 ? -theta[3] * log(theta[2]) : 0;
  return shape;
}

vector pair_log_similarity(matrix z, matrix weight, real rho, vector theta, vector bias,
                           data real slope, data real smoothing, data array[] int form,
                           data array[,] int pairs) {
  if (form[1] > 0) {
    vector[size(pairs[1])] log_s = tuned_log_similarities(z, weight, rho,
                                     kernel_shape(form[1], theta, slope), bias, smoothing, form,
                                     pairs);
    if (!is_nan(log_s[1])) {
      return log_s;
    }
  }
  // Under the kernel exp(-d), a log similarity is minus the distance.
  vector[size(pairs[1])] distance = -tuned_log_similarities(z, weight, rho, [
                                       1, 1, 0, 0, 0]', zeros_vector(0), smoothing,
                                       {1, form[2], 0, form[4]}, pairs);
  return with_bias(kernel_log_similarity(distance, form[1], theta, slope), bias, pairs);
}
