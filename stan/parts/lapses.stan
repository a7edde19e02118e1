// How each participant answers: a rate of random answers, and an exponent on similarity.
functions {
  /**
   * The prior of partly centred parameters: pooling * location + spread^pooling * raw is
   * normal(location, spread). A `pooling` of 0 suits many trials a person, and 1 suits few.
   */
  real lapse_population_lpdf(vector raw, real location, real spread, real pooling) {
    real stretch = pow(spread, pooling);
    real centre = (1 - pooling) * location / stretch;
    real squares = dot_self(raw) - 2 * centre * sum(raw) + rows(raw) * square(centre);
    return -rows(raw) * log(spread / stretch) - 0.5 * squares * square(stretch / spread);
  }

  /**
   * Exponents on similarity, whose logarithms scatter by `spread` about 0 and are then bent to stay
   * between 1/3 and 3: somebody who never errs would otherwise have no upper limit.
   * `raw` has the prior of `lapse_population_lpdf` at a location of 0.
   */
  vector sharpnesses(vector raw, real spread, real pooling) {
    vector[rows(raw)] sharpness;
    if (rows(raw) > 0) {
      real stretch = pow(spread, pooling) / log(3);
      real shift = -stretch * sum(raw) / rows(raw);
      for (i in 1 : rows(raw)) {
        sharpness[i] = exp(log(3) * tanh(fma(stretch, raw[i], shift)));
      }
    }
    return sharpness;
  }
}
data {
  int<lower=0> n_lapses;
  // These three affect only efficiency. The trials fix the logit of a high rate far more tightly
  // than that of a low one, so above the knee the logit rises more slowly, by the share `bend`.
  real<lower=0, upper=1> lapse_pooling, lapse_bend;
  real lapse_knee;
  vector[4] lapse_prior; // mean and sd of the location, then of the log spread
  int<lower=0, upper=1> learn_population; // or else it is held at its priors' centres
  int<lower=0, upper=n_lapses> n_sharpnesses; // none, or one for each lapse rate
  vector[2] sharpness_prior; // mean and sd of the log spread
}
transformed data {
  int population = n_lapses > 0 && learn_population;
  int varied = population && n_sharpnesses > 0; // people vary in sharpness
}
parameters {
  vector[n_lapses] lapse_raw;
  vector[population] lapse_location_learned, lapse_log_spread_learned;
  vector[n_sharpnesses] sharpness_raw;
  vector[varied] sharpness_log_spread_learned;
}
transformed parameters {
  real lapse_location = population ? lapse_location_learned[1] : lapse_prior[1];
  real lapse_spread = exp(population ? lapse_log_spread_learned[1] : lapse_prior[3]);
  vector[n_lapses] lapse, lapse_logit;
  real lapse_log_jacobian = n_lapses * lapse_pooling * log(lapse_spread);
  {
    real shift = lapse_pooling * lapse_location;
    real stretch = pow(lapse_spread, lapse_pooling);
    for (i in 1 : n_lapses) {
      lapse_logit[i] = fma(stretch, lapse_raw[i], shift);
      if (lapse_bend > 0) {
        real above = log1p_exp(lapse_logit[i] - lapse_knee);
        lapse_logit[i] = fma(-lapse_bend, above, lapse_logit[i]);
        lapse_log_jacobian += log(fma(lapse_bend, exp(-above), 1 - lapse_bend));
      }
      lapse[i] = inv_logit(lapse_logit[i]);
    }
  }
  real sharpness_spread = exp(varied ? sharpness_log_spread_learned[1] : sharpness_prior[1]);
  vector[n_sharpnesses] sharpness = sharpnesses(sharpness_raw, sharpness_spread, lapse_pooling);
}
model {
  target += lapse_population_lpdf(lapse_logit | lapse_location, lapse_spread, 0.0);
  target += lapse_log_jacobian;
  target += normal_lpdf(lapse_location | lapse_prior[1], lapse_prior[2]);
  target += normal_lpdf(log(lapse_spread) | lapse_prior[3], lapse_prior[4]);
  target += lapse_population_lpdf(sharpness_raw | 0.0, sharpness_spread, lapse_pooling);
  target += normal_lpdf(log(sharpness_spread) | sharpness_prior[1], sharpness_prior[2]);
}
