/** A build for a user's kernel replaces this file with that kernel's `stan_code`. */
real log_similarity(real distance, vector theta) {
  return not_a_number();
}
