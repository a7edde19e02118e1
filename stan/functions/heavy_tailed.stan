/** Log of the heavy-tailed kernel (eq. 8). */
real heavy_tailed_log_similarity(real distance, real tau, real kappa, real alpha) {
  return -alpha * log(kappa + pow(distance, tau));
}
