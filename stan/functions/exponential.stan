/** Log of the exponential-family kernel (eq. 5). */
real exponential_log_similarity(real distance, real tau, real beta, real gamma) {
  real decay = -beta * pow(distance, tau);
  return gamma > 0 ? log_sum_exp(decay, log(gamma)) : decay;
}
