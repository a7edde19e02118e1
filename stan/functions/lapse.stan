/**
 * Lapse rates whose logits are normal(location, spread), from partly centred parameters.
 *
 * `pooling` affects only efficiency. At 0, which suits many trials a person, `raw` is the logit
 * itself; at 1, which suits few, it is standardised.
 */
vector lapse_rates(vector raw, real location, real spread, real pooling) {
  real shift = pooling * location;
  real stretch = pow(spread, pooling);
  vector[rows(raw)] rate;
  for (i in 1 : rows(raw)) {
    rate[i] = inv_logit(fma(stretch, raw[i], shift));
  }
  return rate;
}

/** The prior of `raw` that makes those logits normal(location, spread). */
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
