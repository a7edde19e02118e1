// The stimuli's coordinates, each with a prior that is independent of the others'.
parameters {
  matrix[N, D] z_raw;
}
model {
  for (d in 1 : D) {
    vector[N] axis = z_raw[ : , d];
    target += axis_lpdf(axis | raw_spread[d], resolution);
  }
}
