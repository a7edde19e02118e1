// Similarity from known features: the dual-process kernel or, with city-block terms alone, the
// plain one. theta is each group's alpha, then beta and gamma.
functions {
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

  /**
   * Log of alpha * (C u) + (1 - alpha) * exp(-beta * (D v)) + gamma, for each kind of pair.
   *
   * @param common, distinctive C and D, a row for each kind of pair; either may have no columns
   * @param theta each group's alpha, then beta and gamma
   * @param pair_group which alpha each row takes
   */
  vector dual_process_log_similarity(data matrix common, data matrix distinctive, vector u,
                                     vector v, vector theta, data array[] int pair_group) {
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
}
data {
  int<lower=1> n_pairs; // pairs that have the same terms and group count as one
  int<lower=0> n_common, n_distinctive;
  matrix[n_pairs, n_common + n_distinctive] terms; // the common ones first
  array[n_pairs] int<lower=1, upper=n_theta - 2> pair_group;
  real<lower=0> concentration;
  real<lower=0> common_total, distinctive_total, total_spread; // see shares_lpdf
}
transformed data {
  matrix[n_pairs, n_common] common;
  matrix[n_pairs, n_distinctive] distinctive;
  for (p in 1 : n_pairs) {
    for (k in 1 : n_common) {
      common[p, k] = terms[p, k];
    }
    for (k in 1 : n_distinctive) {
      distinctive[p, k] = terms[p, n_common + k];
    }
  }
}
parameters {
  vector[n_common] common_raw;
  vector[n_distinctive] distinctive_raw;
}
transformed parameters {
  vector[n_common] u = shares(common_raw);
  vector[n_distinctive] v = shares(distinctive_raw);
}
model {
  target += shares_lpdf(common_raw | concentration, common_total, total_spread);
  target += shares_lpdf(distinctive_raw | concentration, distinctive_total, total_spread);
}
likelihood {
  vector[n_pairs] log_s = dual_process_log_similarity(common, distinctive, u, v, theta, pair_group);
}
