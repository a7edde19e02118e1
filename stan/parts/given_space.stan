// One draw of a space that other judgments have made. It is data, so that no answer can bend it.
// It has the names that the parts of an embedding give to the tasks.
functions {
  #include kernels.stan
}
data {
  int<lower=2> N; // stimuli
  int<lower=1> D; // dimensions
  matrix[N, D] z_raw;
  real<lower=1> rho;
  int<lower=1, upper=1> n_rows;
  int<lower=0, upper=0> n_sorts, n_rating_people;
}
transformed data {
  matrix[N, D] points = z_raw;
  int euclidean = rho == 2;
  matrix[1, D] weight = rep_matrix(1, 1, D);
  // No kernel is used.
  int kernel = 0;
  vector[0] kernel_theta;
  real slope = 0;
  real smoothing = 0;
  // There are no choices, ratings or sorts, of which people might have guessed.
  vector[0] sort_totals, rating_totals, choice_totals, lapse_logit;
  real lapse_location = 0;
  real lapse_spread = 1;
}
