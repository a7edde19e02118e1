// Similarity from known features: the dual-process model and, with city-block terms alone, the
// plain one. docs/dual-process.md gives the maths; bayessim/features/study.py fills the data.
functions {
  #include priors.stan
  #include shares.stan
  #include dual_process.stan
  #include lapse.stan
  #include choices.stan
}
data {
  // The trials; see selection.stan. Pairs that have the same terms and group count as one.
  int<lower=1> n_pairs, n_blocks, n_options, n_trials;
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_pairs> option;
  array[n_trials] int<lower=1> lapse_row;

  int<lower=0> n_common, n_distinctive;
  matrix[n_pairs, n_common + n_distinctive] terms; // the common ones first
  int<lower=1> G;
  array[n_pairs] int<lower=1, upper=G> pair_group;

  // theta is each group's alpha, then beta and gamma; `learned` lists those with priors.
  int<lower=0> n_learned;
  vector[G + 2] theta_fixed;
  array[n_learned] int<lower=1, upper=G + 2> learned;
  array[n_learned] int<lower=1, upper=5> prior_family;
  vector[n_learned] prior_a, prior_b, lowest, highest;
  real<lower=0> concentration;
  real<lower=0> common_total, distinctive_total, total_spread; // see shares_lpdf

  // Participants. Populations are held at their priors' centres unless `learn_population` is set.
  int<lower=0> n_lapses;
  real<lower=0, upper=1> lapse_pooling;
  vector[4] lapse_prior; // mean and sd of the location, then of the log spread
  int<lower=0, upper=1> learn_population;
  int<lower=0, upper=n_lapses> n_sharpnesses; // none, or one for each lapse rate
  vector[2] sharpness_prior; // mean and sd of the log spread
}
transformed data {
  int population = n_lapses > 0 && learn_population;
  int varied = population && n_sharpnesses > 0; // people vary in sharpness
  matrix[n_pairs, n_common] common;
  matrix[n_pairs, n_distinctive] distinctive;
  for (p in 1 : n_pairs) {
    for (k in 1 : n_common) {
      common[p, k] = terms[p, k];
    }
    for (k in 1 : n_distinctive) {
      distinctive[p, k] = terms[p, n_common + k];
    }
  }
}
parameters {
  vector[n_common] common_raw;
  vector[n_distinctive] distinctive_raw;
  vector<lower=lowest, upper=highest>[n_learned] theta_learned;
  vector[n_lapses] lapse_raw;
  vector[population] lapse_location_learned, lapse_log_spread_learned;
  vector[n_sharpnesses] sharpness_raw;
  vector[varied] sharpness_log_spread_learned;
}
transformed parameters {
  vector[n_common] u = shares(common_raw);
  vector[n_distinctive] v = shares(distinctive_raw);
  vector[G + 2] theta = theta_fixed;
  for (i in 1 : n_learned) {
    theta[learned[i]] = theta_learned[i];
  }

  real lapse_location = population ? lapse_location_learned[1] : lapse_prior[1];
  real lapse_spread = exp(population ? lapse_log_spread_learned[1] : lapse_prior[3]);
  vector[n_lapses] lapse = lapse_rates(lapse_raw, lapse_location, lapse_spread, lapse_pooling);
  real sharpness_spread = exp(varied ? sharpness_log_spread_learned[1] : sharpness_prior[1]);
  vector[n_sharpnesses] sharpness = sharpnesses(sharpness_raw, sharpness_spread, lapse_pooling);

  real log_likelihood;
  {
    vector[n_pairs] log_s;
    log_s = dual_process_log_similarity(common, distinctive, u, v, theta, pair_group);
    log_likelihood = choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
  }
}
model {
  target += log_likelihood;
  target += shares_lpdf(common_raw | concentration, common_total, total_spread);
  target += shares_lpdf(distinctive_raw | concentration, distinctive_total, total_spread);
  for (i in 1 : n_learned) {
    target += chosen_prior_lpdf(theta_learned[i] | prior_family[i], prior_a[i], prior_b[i]);
  }

  target += lapse_population_lpdf(lapse_raw | lapse_location, lapse_spread, lapse_pooling);
  target += normal_lpdf(lapse_location | lapse_prior[1], lapse_prior[2]);
  target += normal_lpdf(log(lapse_spread) | lapse_prior[3], lapse_prior[4]);
  target += lapse_population_lpdf(sharpness_raw | 0.0, sharpness_spread, lapse_pooling);
  target += normal_lpdf(log(sharpness_spread) | sharpness_prior[1], sharpness_prior[2]);
}

