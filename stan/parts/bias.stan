// Luce's biased choice model: each stimulus adds its bias to the log similarity of its pairs.
data {
  real<lower=0> bias_spread;
}
parameters {
  vector[N] bias_raw;
}
transformed parameters {
  vector[N] bias = bias_raw - mean(bias_raw); // a shared amount would cancel in every choice
}
model {
  target += normal_lpdf(bias_raw | 0, bias_spread);
}
likelihood {
  log_s += bias[pair_first] + bias[pair_second];
}
