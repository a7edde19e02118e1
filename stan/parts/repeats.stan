// What a person's log weights keep in all their groups, where some people are in several. It has
// the form of individuals.stan, whose departures are then how a person changes between groups.
functions {
  #include individual_weights.stan
}
data {
  int<lower=0> n_people; // 0 unless somebody is in several groups
  array[(n_people > 0) * (n_rows - G)] int<lower=1, upper=n_people> row_person;
  int<lower=0, upper=1> learn_person_spread;
  matrix[2 * (n_people > 0), 2] person_spread_prior;
  vector<lower=0>[2 * (n_people > 0)] person_precision; // affects only efficiency
}
transformed data {
  int n_person_spreads = (n_people > 0) * (1 + sensitivity);
}
parameters {
  matrix[n_people, D] person_raw;
  vector[n_person_spreads * learn_person_spread] person_log_spread;
}
transformed parameters {
  vector[n_person_spreads] person_spread;
  real person_log_prior = 0;
  if (n_people > 0) {
    for (k in 1 : n_person_spreads) {
      person_spread[k] = exp(learn_person_spread ? person_log_spread[k]
                             : person_spread_prior[k, 1]);
    }
    vector[2] width;
    width[1] = person_spread[1];
    width[2] = sensitivity ? hypot(width[1], sqrt(D) * person_spread[2]) : width[1];
    vector[2] signal = person_precision .* square(width);
    vector[4] spreads = append_row(width, width ./ sqrt(1 + signal));
    matrix[n_people, D] own = rep_matrix(0, n_people, D);
    matrix[n_people, D] unused_weight;
    vector[D] no_pull = zeros_vector(D);
    vector[D] unit = ones_vector(D);
    (own, unused_weight, unit, person_log_prior)
      = individual_weights(own, person_raw, spreads, no_pull, unit, 0);
    // The Jacobian.
    person_log_prior -= 0.5 * (n_people - 1) * ((D - 1) * log1p(signal[1]) + log1p(signal[2]));
    log_weight[G + 1 : ] += own[row_person];
  }
}
model {
  target += person_log_prior;
  for (k in 1 : n_person_spreads * learn_person_spread) {
    target += -0.5 * square((person_log_spread[k] - person_spread_prior[k, 1])
                            / person_spread_prior[k, 2]);
  }
}
