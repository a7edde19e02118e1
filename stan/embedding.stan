// The embedding model. docs/model.md gives the maths; bayessim/embedding/layout.py fills the data.
// Coordinates are in the kernel's unit of length, at the groups' geometric mean weights.
functions {
  #include priors.stan
  #include coordinates.stan
  #include attention.stan
  #include lapse.stan
  #include likelihood.stan
}
data {
  int<lower=3> N; // stimuli
  int<lower=1> D; // dimensions

  // The pair table and the trials; see selection.stan.
  int<lower=1> n_pairs, n_blocks, n_options, n_trials, n_shards, n_threads;
  array[n_pairs] int<lower=1> pair_row;
  array[n_pairs] int<lower=1, upper=N> pair_first, pair_second;
  array[n_blocks, 5] int<lower=0> blocks;
  array[n_options] int<lower=1, upper=n_pairs> option;
  array[n_trials] int<lower=1> lapse_row;

  // The kernel. theta is rho, then the kernel's own parameters; `learned` lists those with priors.
  int<lower=0, upper=3> kernel;
  real<lower=0> smoothing, slope; // see kernel_unit
  int<lower=1> n_theta;
  int<lower=0> n_learned;
  vector[n_theta] theta_fixed;
  array[n_learned] int<lower=1, upper=n_theta> learned;
  array[n_learned] int<lower=1, upper=5> prior_family;
  vector[n_learned] prior_a, prior_b, lowest, highest;
  int<lower=0, upper=1> relative_floor; // the exponential's gamma is learned, with no upper bound
  int<lower=0, upper=1> euclidean; // rho is fixed at 2
  int<lower=0, upper=1> unit_learned; // beta or kappa is learned, so the coordinates' size is fixed

  // Scales of the axes: held at `scale_prior`, or learned up to one size, or learned for each axis.
  int<lower=0, upper=1> free_size;
  int<lower=0, upper=free_size> own_scales;
  vector<lower=0>[D] scale_prior;
  real<lower=0> common_scale_spread, scale_tail;
  // These two affect only efficiency.
  real<lower=0> resolution; // the share of the size below which the data say little about an axis
  real<lower=0> norm_spread; // how far the relative scales' norm may stray from 1

  // Groups, and participants with attention of their own.
  int<lower=1> G;
  matrix[G, G - 1] group_basis; // orthonormal contrasts
  int<lower=0, upper=1> group_attention, sensitivity;
  real<lower=0> attention_spread, sensitivity_spread;
  int<lower=0> n_individuals;
  array[n_individuals] int<lower=1, upper=G> individual_group;
  real<lower=0> individual_spread_prior, individual_spread_spread;

  // Participants. Populations are held at their priors' centres unless `learn_population` is set.
  int<lower=0> n_lapses;
  real<lower=0, upper=1> lapse_pooling;
  vector[4] lapse_prior; // mean and sd of the location, then of the log spread
  int<lower=0, upper=1> learn_population;
  int<lower=0, upper=n_lapses> n_sharpnesses; // none, or one for each lapse rate
  vector[2] sharpness_prior; // mean and sd of the log spread

  int<lower=0, upper=1> use_priors; // 0 leaves the likelihood alone, for maximum likelihood
}
transformed data {
  int shared_attention = G > 1 && group_attention && !sensitivity;
  int population = n_lapses > 0 && learn_population;
  int individuals = n_individuals > 0;
}
parameters {
  matrix[N, D] z_raw;
  vector[free_size] size_raw; // the log of the embedding's size, times `size_power`
  vector[own_scales * D] scale_own; // asinh(relative scale / resolution); signed, so 0 is no wall
  vector<lower=lowest, upper=highest>[n_learned] theta_learned;
  matrix[G - 1, group_attention ? D : sensitivity] contrast;
  vector[shared_attention * D] attention_shared;
  matrix[n_individuals, D + sensitivity] individual_raw;
  vector<lower=0>[individuals * (1 + sensitivity)] individual_spread;
  vector[n_lapses] lapse_raw;
  vector[population] lapse_location_learned, lapse_log_spread_learned;
  vector[n_sharpnesses] sharpness_raw;
  vector[population * (n_sharpnesses > 0)] sharpness_log_spread_learned;
}
transformed parameters {
  vector[n_theta] theta = theta_fixed;
  for (i in 1 : n_learned) {
    theta[learned[i]] = theta_learned[i];
  }

  // Tau, the size and gamma trade off along a narrow ridge, which every scale and coordinate would
  // have to follow. So those are relative to the size, and the size and gamma are sampled as what
  // the data fix: the kernel's slope, and its floor beside its height, at a typical distance.
  real size_power = (kernel == 1 || kernel == 3) && !unit_learned ? theta[2] : 1;
  vector[D] relative_scale;
  for (d in 1 : D) {
    relative_scale[d] = own_scales ? resolution * sinh(scale_own[d]) : scale_prior[d];
  }
  real log_norm = log(dot_self(relative_scale)) / 2;
  real log_stretch = free_size ? size_raw[1] / size_power - (own_scales ? 0 : log_norm) : 0;
  real log_floor_unit = 0;
  if (relative_floor) {
    real log_size = free_size && !unit_learned ? log_stretch + log_norm : 0;
    log_floor_unit = -typical_decay(log_size, theta[2], slope);
  }
  theta[n_theta] *= exp(log_floor_unit);
  vector[n_theta - 1] kernel_theta = theta[2 : ];

  // Coordinates are z_raw times this factor: centred on wide axes, standardised on spare ones.
  vector[D] axis_factor;
  vector[D] raw_spread;
  {
    real stretch = unit_learned ? exp(-log_norm) / kernel_unit(kernel, kernel_theta, slope)
                   : exp(log_stretch);
    for (d in 1 : D) {
      raw_spread[d] = hypot(relative_scale[d], own_scales * resolution);
      axis_factor[d] = stretch * relative_scale[d] / raw_spread[d];
    }
  }

  matrix[G, D] group_log_weight = group_log_weights(group_basis, contrast, attention_shared, D);

  real lapse_location = population ? lapse_location_learned[1] : lapse_prior[1];
  real lapse_spread = exp(population ? lapse_log_spread_learned[1] : lapse_prior[3]);
  vector[n_lapses] lapse = lapse_rates(lapse_raw, lapse_location, lapse_spread, lapse_pooling);

  real sharpness_spread = exp(
                              rows(sharpness_log_spread_learned) > 0
                              ? sharpness_log_spread_learned[1] : sharpness_prior[1]);
  vector[n_sharpnesses] sharpness = sharpnesses(sharpness_raw, sharpness_spread, lapse_pooling);

  real log_likelihood;
  {
    // Folding each axis's factor into its weights spares a product for every coordinate.
    vector[D] axis_weight;
    for (d in 1 : D) {
      axis_weight[d] = pow(square(axis_factor[d]), theta[1] / 2);
    }
    matrix[G + n_individuals, D] weight = attention_rows(group_log_weight, axis_weight,
                                                         individual_raw, individual_spread,
                                                         individual_group);
    log_likelihood = embedding_log_likelihood(z_raw, weight, theta[1], kernel_theta, lapse,
                       sharpness, slope, kernel, euclidean, smoothing, pair_row, pair_first,
                       pair_second, blocks, option, lapse_row, n_shards, n_threads);
  }
}
model {
  target += log_likelihood;
  if (use_priors) {
    for (d in 1 : D) {
      vector[N] axis = z_raw[ : , d];
      target += axis_lpdf(axis | raw_spread[d], resolution);
    }
    if (own_scales) {
      for (d in 1 : D) {
        target += scale_lpdf(scale_own[d] | resolution * exp(log_stretch), scale_prior[d],
                             scale_tail);
      }
      // The stretch is one parameter too many. This prior fixes it, and leaves the scales' alone.
      target += -0.5 * square(log_norm / norm_spread);
    } else {
      target += -0.5 * square(log_stretch / common_scale_spread);
    }
    target += -free_size * log(size_power); // the Jacobian of the stretch
    for (i in 1 : n_learned) {
      target += chosen_prior_lpdf(theta[learned[i]] | prior_family[i], prior_a[i], prior_b[i]);
    }
    target += log_floor_unit; // the Jacobian of gamma

    target += contrasts_lpdf(contrast | sensitivity * sensitivity_spread, attention_spread);
    target += -0.5 * G * dot_self(attention_shared) / square(attention_spread);
    for (raw in individual_raw) {
      target += -0.5 * square(raw);
    }
    for (s in individual_spread) {
      target += lognormal_lpdf(s | log(individual_spread_prior), individual_spread_spread);
    }

    target += lapse_population_lpdf(lapse_raw | lapse_location, lapse_spread, lapse_pooling);
    target += normal_lpdf(lapse_location | lapse_prior[1], lapse_prior[2]);
    target += normal_lpdf(log(lapse_spread) | lapse_prior[3], lapse_prior[4]);
    target += lapse_population_lpdf(sharpness_raw | 0.0, sharpness_spread, lapse_pooling);
    target += normal_lpdf(log(sharpness_spread) | sharpness_prior[1], sharpness_prior[2]);
  }
}

