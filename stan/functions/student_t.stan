/** Log of the Student-t kernel (eq. 7). */
real student_t_log_similarity(real distance, real alpha) {
  return -(alpha + 1) / 2 * log1p(square(distance) / alpha);
}
