// Each participant's own weights. Their logs are normal about those expected of the person, by
// `individual_spread[1]` on each axis and by a further `individual_spread[2]` on all axes together.
// Without sensitivity there is no second spread, and the weights keep the sum of their group's.
functions {
  #include individual_weights.stan
}
data {
  int<lower=0, upper=1> learn_individual_spread;
  matrix[2, 2] individual_spread_prior; // for each spread, the mean and sd of its logarithm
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
                           : exp(individual_spread_prior[k, 1]);
  }
  real individual_log_prior = 0;
}
likelihood {
  // Folding each axis's factor into its weights spares a product for every coordinate.
  vector[D] weight_unit = pow(square(axis_factor), rho / 2);
  matrix[n_rows, D] weight;
  if (I == 0) {
    weight = diag_post_multiply(exp(log_weight), weight_unit .* exp(-log_weight_centre));
  } else {
    // The prior's two standard deviations: between a person's axes, and along their sum.
    vector[2] width;
    width[1] = individual_spread[1];
    width[2] = sensitivity ? hypot(width[1], sqrt(D) * individual_spread[2]) : width[1];
    vector[2] signal = individual_precision .* square(width);
    vector[4] spreads = append_row(width, width ./ sqrt(1 + signal));
    vector[D] pull = -signal[1] / (1 + signal[1]) * axis_use;
    // The coordinates, and so their prior, are at these people's mean weights. Under the
    // population's, or a geometric mean, a few people could all escape the prior on the scales.
    (log_weight, weight, log_weight_centre, individual_log_prior)
      = individual_weights(log_weight, individual_raw, spreads, pull, weight_unit, !sensitivity);
    // The Jacobian.
    individual_log_prior -= 0.5 * (I - 1) * ((D - 1) * log1p(signal[1]) + log1p(signal[2]));
  }
}
model {
  target += individual_log_prior;
  for (k in 1 : n_spreads * learn_individual_spread) {
    target += lognormal_lpdf(individual_spread[k] | individual_spread_prior[k, 1],
                             individual_spread_prior[k, 2]);
  }
}
