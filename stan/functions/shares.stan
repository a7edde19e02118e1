/**
 * Weights that sum to 1, from one free number each.
 *
 * Stan's own simplex moves every weight when a negligible one wanders, and bends the ridge along
 * which two like terms trade off. Here a weight is linear in its own number, except near 0.
 */
vector shares(vector raw) {
  vector[rows(raw)] share;
  real total = 0;
  for (k in 1 : rows(raw)) {
    share[k] = log1p_exp(raw[k]);
    total += share[k];
  }
  for (k in 1 : rows(raw)) {
    share[k] /= total;
  }
  return share;
}

/**
 * The prior of `raw` that makes those weights Dirichlet(concentration).
 *
 * The total that `shares` divides by is independent of them, and lognormal. Its median and spread
 * affect only efficiency.
 */
real shares_lpdf(vector raw, real concentration, real median_total, real spread) {
  real total = 0;
  real log_density = 0;
  for (x in raw) {
    real part = log1p_exp(x);
    total += part;
    log_density += (concentration - 1) * log(part) + x - part; // x - part is the log Jacobian
  }
  if (rows(raw) > 0) {
    log_density -= rows(raw) * concentration * log(total)
                   + 0.5 * square(log(total / median_total) / spread);
  }
  return log_density;
}
