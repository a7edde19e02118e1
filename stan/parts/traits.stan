// How people go about a task, such as their noise. A trait is one number for everybody, or one
// for each person, normal about a centre. Later parts look up `trait` by tables of places.
data {
  int<lower=0> n_traits;
  array[n_traits] int<lower=1> trait_size;
  // Mean and sd of the centre, where an sd of 0 fixes it; then mean and sd of the log spread.
  matrix[n_traits, 4] trait_prior;
  int<lower=0, upper=1> learn_trait_spread;
  // About the precision that a person's answers give. It affects only efficiency.
  vector<lower=0>[n_traits] trait_precision;
}
transformed data {
  int n_free_traits = 0;
  int n_varied_traits = 0;
  int n_own_traits = 0;
  for (t in 1 : n_traits) {
    n_free_traits += trait_prior[t, 2] > 0;
    n_varied_traits += trait_size[t] > 1;
    n_own_traits += (trait_size[t] > 1) * trait_size[t];
  }
}
parameters {
  vector[n_free_traits] trait_mean; // of these people, which the data fix better than the centre
  vector[n_varied_traits * learn_trait_spread] trait_log_spread;
  vector[n_own_traits] trait_raw;
}
transformed parameters {
  vector[sum(trait_size)] trait;
  vector[n_traits] trait_centre, trait_spread;
  real trait_log_prior = 0;
  {
    int done = 0;
    int own = 0;
    int learned_means = 0;
    int varied_traits = 0;
    for (t in 1 : n_traits) {
      int n = trait_size[t];
      learned_means += trait_prior[t, 2] > 0;
      real average = trait_prior[t, 2] > 0 ? trait_mean[learned_means] : trait_prior[t, 1];
      trait[done + 1] = average;
      trait_centre[t] = average;
      trait_spread[t] = 0;
      if (n > 1) {
        varied_traits += 1;
        real log_spread = learn_trait_spread ? trait_log_spread[varied_traits] : trait_prior[t, 3];
        trait_spread[t] = exp(log_spread);
        vector[n] raw = trait_raw[own + 1 : own + n];
        real raw_mean = sum(raw) / n;
        real shrink = inv_sqrt(1 + trait_precision[t] * square(trait_spread[t]));
        real factor = shrink * trait_spread[t];
        real shift = average - factor * raw_mean;
        for (i in 1 : n) {
          trait[done + i] = fma(factor, raw[i], shift);
        }
        trait_centre[t] -= trait_spread[t] * raw_mean;
        trait_log_prior += (n - 1) * log(shrink)
                           - 0.5 * square(shrink) * (dot_self(raw) - n * square(raw_mean))
                           - 0.5 * n * square(raw_mean)
                           - 0.5 * square((log_spread - trait_prior[t, 3]) / trait_prior[t, 4]);
        own += n;
      }
      if (trait_prior[t, 2] > 0) {
        trait_log_prior -= 0.5 * square((trait_centre[t] - trait_prior[t, 1]) / trait_prior[t, 2]);
      }
      done += n;
    }
  }
}
model {
  target += trait_log_prior;
}
