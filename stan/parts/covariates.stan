// A regression of participants' log weights on what is known about them. An effect is a part that
// all axes share (sensitivity) plus a part of each axis's own (attention).
data {
  int<lower=0> n_covariates;
  matrix[n_rows - G, n_covariates] covariates; // centred and scaled
  real<lower=0> effect_spread, shared_effect_spread;
}
parameters {
  matrix[n_covariates, D] effect;
}
transformed parameters {
  if (n_rows > G && n_covariates > 0) {
    log_weight[G + 1 : ] += covariates * effect;
  }
}
model {
  target += contrasts_lpdf(effect | shared_effect_spread, effect_spread);
}
