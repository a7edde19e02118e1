// Each participant's own weights. Their logs scatter about those expected of the person by
// `individual_spread[1]`, and keep the sum that the group's weights have. With sensitivity, all of
// a person's logs then shift together, by a normal amount of `individual_spread[2]`.
data {
  int<lower=0, upper=1> learn_individual_spread;
  real<lower=0> individual_spread_prior, individual_spread_spread;
  // About the precision that a person's trials give one log weight. It affects only efficiency:
  // at 0 the parameters are non-centred, and the higher it is, the more they are centred.
  real<lower=0> individual_precision;
}
transformed data {
  int I = n_rows - G;
  int n_spreads = (I > 0) * (1 + sensitivity);
}
parameters {
  matrix[I, D + sensitivity] individual_raw;
  vector<lower=0>[n_spreads * learn_individual_spread] individual_spread_learned;
}
transformed parameters {
  vector[n_spreads] individual_spread;
  real individual_log_prior = 0;
  if (I > 0) {
    vector[n_spreads] factor;
    vector[n_spreads] centring;
    for (k in 1 : n_spreads) {
      individual_spread[k] = learn_individual_spread ? individual_spread_learned[k]
                             : individual_spread_prior;
      real signal = individual_precision * square(individual_spread[k]);
      factor[k] = individual_spread[k] / sqrt(1 + signal);
      centring[k] = signal / (1 + signal);
      individual_log_prior -= 0.5 * I * (k == 1 ? D : 1) * log1p(signal); // the Jacobian
    }
    vector[D] pull;
    for (d in 1 : D) {
      pull[d] = -centring[1] * axis_use[d];
    }
    array[G] vector[D] group_shares;
    for (g in 1 : G) {
      group_shares[g] = softmax(log_weight[g]');
    }
    vector[D] own;
    vector[D] expected;
    for (i in 1 : I) {
      for (d in 1 : D) {
        expected[d] = log_weight[G + i, d];
        own[d] = fma(factor[1], individual_raw[i, d], pull[d] * expected[d]);
      }
      individual_log_prior -= 0.5 * dot_self(own) / square(individual_spread[1]);
      real level = -log(dot_product(group_shares[row_group[G + i]], exp(own)));
      if (sensitivity) {
        real own_level = factor[2] * individual_raw[i, D + 1] - centring[2] * sum(expected) / D;
        individual_log_prior -= 0.5 * square(own_level / individual_spread[2]);
        level += own_level;
      }
      for (d in 1 : D) {
        log_weight[G + i, d] = expected[d] + own[d] + level;
      }
    }
    // Many trials fix the axes as these people see them, and not as their population does.
    for (d in 1 : D * !unit_learned) {
      vector[I] of_people = log_weight[G + 1 : , d];
      real shift = -pull[d] * (sum(of_people) / I - log_weight_centre[d]);
      log_weight_centre[d] += shift;
      axis_excess[d] += shift / rho;
    }
  }
}
model {
  target += individual_log_prior;
  for (s in individual_spread_learned) {
    target += lognormal_lpdf(s | log(individual_spread_prior), individual_spread_spread);
  }
}
