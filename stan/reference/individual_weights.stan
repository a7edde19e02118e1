/**
 * Every row's log weights; the weights themselves, over the individuals' mean and times `unit`; the
 * log of that mean; and the exponent of the prior of the individuals' departures.
 *
 * @param expected log weights of the groups, and then those expected of each individual
 * @param raw the departures from those, partly centred. The likelihood ignores their mean over
 *   people, so that stays non-centred.
 * @param spreads the prior's standard deviations between a person's axes and along their sum, and
 *   then the factors on `raw` in those two directions
 * @param pull how far, on each axis, a departure follows what is expected at a given `raw`
 */
tuple(matrix, matrix, vector, real) individual_weights(matrix expected, matrix raw, vector spreads,
                                                       vector pull, vector unit,
                                                       data int fixed_sum) {
  int I = rows(raw);
  int D = cols(raw);
  int G = rows(expected) - I;
  vector[I] level = raw * rep_vector(1.0 / D, D);
  matrix[I, D] own;
  for (d in 1 : D) {
    vector[I] column = raw[ : , d];
    vector[I] usual = expected[G + 1 : , d];
    real offsets = (spreads[1] - spreads[3]) * (mean(column) - mean(level))
                   + (spreads[2] - spreads[4]) * mean(level);
    own[ : , d] = spreads[3] * column + (spreads[4] - spreads[3]) * level
                  + pull[d] * (usual - mean(usual)) + offsets;
  }
  real along_sum = dot_self(own * rep_vector(1, D)) / D;
  real log_prior = -0.5
                   * ((dot_self(to_vector(own)) - along_sum) / square(spreads[1])
                      + along_sum / square(spreads[2]));
  matrix[G + I, D] logs = expected;
  logs[G + 1 : ] += own;
  if (fixed_sum) {
    logs[G + 1 : ] -= rep_matrix(log(exp(logs[G + 1 : ]) * rep_vector(1.0 / D, D)), D);
  }
  matrix[G + I, D] full = exp(logs);
  vector[D] average = (rep_row_vector(1.0 / I, I) * full[G + 1 : ])';
  return (logs, diag_post_multiply(full, unit ./ average), log(average), log_prior);
}
