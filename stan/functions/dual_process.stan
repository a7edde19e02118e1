/**
 * Log of alpha * (C u) + (1 - alpha) * exp(-beta * (D v)) + gamma, for each kind of pair.
 *
 * @param common, distinctive C and D, a row for each kind of pair; either may have no columns
 * @param theta each group's alpha, then beta and gamma
 * @param pair_group which alpha each row takes
 */
vector dual_process_log_similarity(data matrix common, data matrix distinctive, vector u, vector v,
                                   vector theta, data array[] int pair_group) {
  real rate = -theta[rows(theta) - 1];
  real floor_level = theta[rows(theta)];
  vector[size(pair_group)] overlap;
  vector[size(pair_group)] distance;
  vector[size(pair_group)] log_s;
  if (rows(u) > 0) {
    overlap = common * u;
  }
  if (rows(v) > 0) {
    distance = distinctive * v;
  }
  for (p in 1 : size(pair_group)) {
    real s;
    if (rows(v) == 0) {
      s = overlap[p];
    } else {
      s = exp(rate * distance[p]);
      if (rows(u) > 0) {
        s = fma(theta[pair_group[p]], overlap[p] - s, s);
      }
    }
    log_s[p] = log(s + floor_level);
  }
  return log_s;
}
