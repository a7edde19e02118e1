// The stimuli's coordinates. With features, that part changes them and gives them their prior.
functions {
  /** A rotation of K axes: a product of Givens rotations, with an angle for each two of them. */
  matrix rotation(vector angle, int K) {
    matrix[K, K] result = identity_matrix(K);
    int k = 1;
    for (a in 1 : K) {
      for (b in (a + 1) : K) {
        vector[K] first = result[ : , a];
        result[ : , a] = cos(angle[k]) * first + sin(angle[k]) * result[ : , b];
        result[ : , b] = cos(angle[k]) * result[ : , b] - sin(angle[k]) * first;
        k += 1;
      }
    }
    return result;
  }
}
data {
  int<lower=0, upper=1> independent; // no features
  // These affect only efficiency. People's weights fix the direction of the axes but loosely, and
  // to explore that, all stimuli must move in step. So the first axes get angles of their own.
  int<lower=0> n_turned;
  real<lower=0> turn_spread;
}
parameters {
  matrix[N, D] z_unturned;
  vector[(n_turned * (n_turned - 1)) %/% 2] turn;
}
transformed parameters {
  matrix[N, D] z_raw = z_unturned;
  matrix[n_turned, n_turned] turning = rotation(turn, n_turned);
  if (n_turned > 1) {
    z_raw[ : ,  : n_turned] = z_unturned[ : ,  : n_turned] * turning;
  }
}
model {
  target += -0.5 * dot_self(turn) / square(turn_spread);
  for (d in 1 : independent * D) {
    vector[N] axis = z_raw[ : , d];
    target += axis_lpdf(axis | raw_spread[d], resolution);
  }
}
