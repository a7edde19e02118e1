// Coordinates that follow known features as far as the trials bear that out: a Gaussian process
// on each axis, written as patterns times loadings plus a residual for each stimulus. Each table
// and the residuals have a share of the axis's prior variance.
functions {
  #include pattern_places.stan
  /** Prior of a table's log odds on all axes: a level that they share, plus a part of each. */
  real log_odds_lpdf(vector log_odds, real centre, real level_spread, real own_spread) {
    int D = rows(log_odds);
    vector[D] offsets = log_odds - centre;
    real shared = square(sum(offsets)) / D;
    return -0.5 * (dot_self(offsets) - shared) / square(own_spread)
           - 0.5 * shared / (square(own_spread) + D * square(level_spread));
  }
}
data {
  int<lower=0> n_tables, n_patterns;
  matrix[N, n_patterns] patterns; // centred; each table's rows have a mean squared length of 1
  array[n_tables] int<lower=1, upper=n_patterns> table_end; // each one's last pattern
  int<lower=0, upper=1> learn_shares;
  real held_log_odds;
  vector[3 * (n_tables > 0)] log_odds_prior; // see log_odds_lpdf
  // These two affect only efficiency: about the error with which the trials alone would place a
  // stimulus, in the units of `relative_scale`, and a floor on the residuals' share in `follows`.
  real<lower=0> placing_error, least_residual_share;
}
transformed data {
  vector[n_patterns] pattern_variance;
  for (k in 1 : n_patterns) {
    pattern_variance[k] = dot_self(patterns[ : , k]);
  }
}
parameters {
  matrix[n_patterns, D] loading_raw;
  matrix[D, n_tables * learn_shares] share_log_odds; // of each table against the residuals
}
transformed parameters {
  // Everything is partly non-centred (Papaspiliopoulos, Roberts and Skold, 2007). What the trials
  // fix is sampled as it is, and what they leave to the prior is sampled standardised.
  matrix[n_tables + (n_tables > 0), D] source_spread; // the residuals' comes last
  matrix[n_patterns, D] loading = loading_raw;
  real coordinates_log_prior = 0;
  if (n_tables > 0) { // `z_raw` comes as the residuals' raw values
    if (n_turned > 1) {
      loading[ : ,  : n_turned] = loading_raw[ : ,  : n_turned] * turning;
    }
    vector[D] residual_spread;
    vector[D] follows; // how far a stimulus moves with its expected place, at a given raw value
    for (d in 1 : D) {
      real variance = square(relative_scale[d]);
      vector[n_tables + 1] log_odds;
      for (t in 1 : n_tables) {
        log_odds[t] = learn_shares ? share_log_odds[d, t] : held_log_odds;
      }
      log_odds[n_tables + 1] = 0;
      vector[n_tables + 1] share = softmax(log_odds);
      real noise = square(placing_error) + variance * share[n_tables + 1];
      residual_spread[d] = sqrt(noise);
      follows[d] = square(placing_error) / (noise + variance * least_residual_share);
      source_spread[ : , d] = raw_spread[d] * sqrt(share);
      for (t in 1 : n_tables) {
        int first = t > 1 ? table_end[t - 1] + 1 : 1;
        int last = table_end[t];
        vector[last - first + 1] signal = variance * share[t] * pattern_variance[first : last];
        vector[last - first + 1] factor = inv_sqrt(signal + noise);
        vector[last - first + 1] standard = loading[first : last, d] .* factor;
        coordinates_log_prior += sum(log(factor)) - 0.5 * dot_self(standard);
        loading[first : last, d] = source_spread[t, d] * standard;
      }
    }
    matrix[N, D] expected = pattern_places(patterns, loading);
    for (d in 1 : D) {
      real factor = source_spread[n_tables + 1, d] / residual_spread[d];
      vector[N] residual = z_raw[ : , d] - (1 - follows[d]) / factor * expected[ : , d];
      coordinates_log_prior += axis_lpdf(residual | residual_spread[d], resolution);
      z_raw[ : , d] = expected[ : , d] + factor * residual;
    }
  }
}
model {
  target += coordinates_log_prior;
  for (t in 1 : n_tables * learn_shares) {
    vector[D] of_table = share_log_odds[ : , t];
    target += log_odds_lpdf(of_table | log_odds_prior[1], log_odds_prior[2], log_odds_prior[3]);
  }
}
