// Luce's biased choice model: each stimulus adds its bias to the log similarity of its pairs.
data {
  int<lower=0, upper=N> n_biases; // none, or one for each stimulus
  real<lower=0> bias_spread;
}
parameters {
  vector[n_biases] bias_raw;
}
transformed parameters {
  // A shared amount would cancel in every choice.
  vector[n_biases] bias = bias_raw - sum(bias_raw) / N;
}
model {
  if (n_biases > 0) {
    target += normal_lpdf(bias_raw | 0, bias_spread);
  }
}
