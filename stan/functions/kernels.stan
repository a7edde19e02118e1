#include exponential.stan
#include student_t.stan
#include heavy_tailed.stan
#include custom_kernel.stan

// In this file, `kernel` is 1 exponential, 2 Student-t, 3 heavy-tailed or 0 a user's own, and
// `theta` holds the kernel's parameters after rho, in the order of its Python class.

/**
 * The kernel's unit of length, the distance at which the exponential kernel falls as
 * distance^-slope. Coordinates are sampled, and smoothing is stated, in this unit. Data fix that
 * slope well, so tau can move without every coordinate having to move with it.
 */
real kernel_unit(int kernel, vector theta, real slope) {
  if (kernel == 1) {
    return pow(slope / (theta[1] * theta[2]), 1 / theta[1]);
  }
  if (kernel == 3) {
    return pow(slope * theta[2] / (theta[1] * theta[3]), 1 / theta[1]);
  }
  return slope;
}

/** Log similarity at distances given in the kernel's unit. */
vector kernel_log_similarity(vector distance, int kernel, vector theta, real slope) {
  real unit = kernel_unit(kernel, theta, slope);
  vector[rows(distance)] log_s;
  for (p in 1 : rows(distance)) {
    real d = unit * distance[p];
    if (kernel == 1) {
      log_s[p] = exponential_log_similarity(d, theta[1], theta[2], theta[3]);
    } else if (kernel == 2) {
      log_s[p] = student_t_log_similarity(d, theta[1]);
    } else if (kernel == 3) {
      log_s[p] = heavy_tailed_log_similarity(d, theta[1], theta[2], theta[3]);
    } else {
      log_s[p] = log_similarity(d, theta);
    }
  }
  return log_s;
}
