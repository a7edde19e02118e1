// Each participant's own weights. Their logs are normal about those expected of the person, by
// `individual_spread[1]` on each axis and by a further `individual_spread[2]` on all axes together.
// Without sensitivity there is no second spread, and the weights keep the sum of their group's.
data {
  int<lower=0, upper=1> learn_individual_spread;
  real<lower=0> individual_spread_prior, individual_spread_spread;
  // About the precision that a person's trials give their log weights, between the axes and along
  // their sum. It affects only efficiency: the higher it is, the more the parameters are centred.
  vector<lower=0>[2] individual_precision;
}
transformed data {
  int I = n_rows - G;
  int n_spreads = (I > 0) * (1 + sensitivity);
}
parameters {
  matrix[I, D] individual_raw;
  vector<lower=0>[n_spreads * learn_individual_spread] individual_spread_learned;
}
transformed parameters {
  vector[n_spreads] individual_spread;
  for (k in 1 : n_spreads) {
    individual_spread[k] = learn_individual_spread ? individual_spread_learned[k]
                           : individual_spread_prior;
  }
  real individual_log_prior = 0;
  if (I > 0) {
    // The prior's two standard deviations: between a person's axes, and along their sum.
    vector[2] width;
    vector[2] signal;
    vector[2] factor;
    width[1] = individual_spread[1];
    width[2] = sensitivity ? hypot(width[1], sqrt(D) * individual_spread[2]) : width[1];
    for (k in 1 : 2) {
      signal[k] = individual_precision[k] * square(width[k]);
      factor[k] = width[k] / sqrt(1 + signal[k]);
      individual_log_prior -= 0.5 * (I - 1) * (k == 1 ? D - 1 : 1) * log1p(signal[k]); // Jacobian
    }

    // Each person's departure from what is expected of them. Whole matrices are far faster here
    // than loops. The likelihood ignores the mean over people, so that stays non-centred.
    matrix[I, D] expected = log_weight[G + 1 : ];
    vector[D] ones = rep_vector(1, D);
    row_vector[I] mean_over_people = rep_row_vector(1.0 / I, I);
    row_vector[D] raw_mean = mean_over_people * individual_raw;
    row_vector[D] pull = -signal[1] / (1 + signal[1]) * axis_use';
    row_vector[D] offsets = (width[1] - factor[1]) * (raw_mean - mean(raw_mean))
                            + (width[2] - factor[2]) * mean(raw_mean)
                            - pull .* (mean_over_people * expected);
    matrix[D, D] scaling = add_diag(rep_matrix((factor[2] - factor[1]) / D, D, D), factor[1]);
    matrix[I, D] own = append_col(append_col(individual_raw, expected), rep_vector(1, I))
                       * append_row(append_row(scaling, diag_matrix(pull')), offsets);
    real along_sum = dot_self(own * ones) / D;
    individual_log_prior -= 0.5 * ((dot_self(to_vector(own)) - along_sum) / square(width[1])
                                   + along_sum / square(width[2]));
    log_weight[G + 1 : ] = expected + own;
    if (!sensitivity) {
      vector[n_rows] log_total = log(exp(log_weight) * ones);
      log_weight += rep_matrix(log_total[row_group] - log_total, D);
    }

    // The coordinates, and so their prior, are at these people's mean weights. Under the
    // population's, or a geometric mean, a few people could all escape the prior on the scales.
    for (d in 1 : D) {
      vector[I] column = log_weight[G + 1 : , d];
      log_weight_centre[d] = log_sum_exp(column) - log(I);
    }
  }
}
model {
  target += individual_log_prior;
  for (s in individual_spread_learned) {
    target += lognormal_lpdf(s | log(individual_spread_prior), individual_spread_spread);
  }
}
