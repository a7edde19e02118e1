/**
 * Closeness is similarity to a power, on the scale that is 0 at the typical distance and 1 at
 * the near one. Returns the intercept and the slope that take exp(power * log_s) there.
 */
vector closeness_line(real power, real typical, real near) {
  real base = exp(power * typical);
  vector[2] line;
  line[2] = inv(exp(power * near) - base * (1 - 1e-6) + 1e-100);
  line[1] = -base * line[2];
  return line;
}
