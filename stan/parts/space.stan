// The scale of each axis, in the kernel's unit of length. Another part declares the coordinates.
functions {
  /**
   * Prior of one axis's coordinates: normal(0, spread).
   *
   * The likelihood ignores their mean, and a normal prior makes that mean independent of the rest.
   * It is given a narrow prior of its own, which spares the sampler a long flat direction.
   */
  real axis_lpdf(vector z, real spread, real mean_spread) {
    real mean_part = square(sum(z)) / rows(z);
    return -(rows(z) - 1) * log(spread) - 0.5 * (dot_self(z) - mean_part) / square(spread)
           - 0.5 * mean_part / square(mean_spread);
  }

  /** How far the log scale has fallen by axis j, in any unit. It tends to log(j) with no bend. */
  real fall(real j, real bend) {
    return expm1(bend * log(j)) / bend;
  }

  /**
   * The prior of the spectrum's raw values: the log of the fall by the axis `pivot`, and the bend
   * before a softplus. `prior` is the mean and sd of log(reach - 1), and then the mean of the
   * bend. The reach is the axis by which the scale has fallen to 1 / e.
   */
  real spectrum_lpdf(vector raw, real pivot, vector prior) {
    real bend = log1p_exp(raw[2]);
    real fall_at_reach = fall(pivot, bend) / exp(raw[1]);
    real log_reach = log1p(bend * fall_at_reach) / bend;
    real log_excess = log(expm1(log_reach));
    return -0.5 * square((log_excess - prior[1]) / prior[2]) - bend / prior[3]
           + log(fall_at_reach) - (bend - 1) * log_reach - log_excess + log_inv_logit(raw[2]);
  }

  /**
   * About how far the exponential kernel's log has fallen at a distance of exp(log_size) units.
   * It levels off, since in a very large embedding it is the near pairs that meet the floor.
   */
  real typical_decay(real log_size, real tau, real slope) {
    return slope / tau * 3 * tanh(exp(tau * log_size) / 3);
  }
}
data {
  int<lower=3> N; // stimuli
  int<lower=1> D; // dimensions
  // The scales are in the proportions of `scale_prior`, or else fall along a learned spectrum.
  int<lower=0, upper=1> free_size, own_scales;
  vector<lower=0>[D] scale_prior;
  vector[2] size_prior; // mean and sd of the log of the factor on all scales
  vector[3] spectrum_prior; // see spectrum_lpdf
  vector<lower=0>[D] axis_freedom; // the sd of each log scale about the spectrum
  real<lower=0> least_scale;
  real<lower=0> order_sharpness; // of the smooth maximum that keeps the scales in order
  int<lower=0, upper=1> unit_learned; // beta or kappa is learned, so the coordinates' size is fixed
  // These three affect only efficiency.
  int<lower=0, upper=1> relative_floor; // the exponential's gamma is learned, with no upper bound
  real<lower=0> resolution; // the share of the size below which the data say little about an axis
  real<lower=1> pivot; // the axis at which the spectrum's height is sampled
}
parameters {
  vector[free_size] size_raw; // the log of the embedding's size, times `size_power`
  vector[own_scales * 2] spectrum_raw;
  vector[own_scales * D] scale_own; // standardised
}
transformed parameters {
  // Tau, the size and gamma trade off along a narrow ridge, which every scale and coordinate would
  // have to follow. So those are relative to the size, and the size and gamma are sampled as what
  // the data fix: the kernel's slope, and its floor beside its height, at a typical distance.
  real size_power = (kernel == 1 || kernel == 3) && !unit_learned ? theta[2] : 1;
  vector[D] relative_scale = scale_prior;
  if (own_scales) {
    real bend = log1p_exp(spectrum_raw[2]);
    real rate = exp(spectrum_raw[1]) / fall(pivot, bend);
    // No axis is narrower than a later one, or each order of the axes would be a mode.
    real wider = 0;
    for (d in reverse(linspaced_int_array(D, 1, D))) {
      real own = order_sharpness * (axis_freedom[d] * scale_own[d] - rate * fall(d, bend));
      wider = d < D ? log_sum_exp(wider, own) : own;
      relative_scale[d] = exp(wider / order_sharpness) + least_scale;
    }
    relative_scale /= norm2(relative_scale);
  }
  real log_norm = log(dot_self(relative_scale)) / 2;
  real log_stretch = free_size ? size_raw[1] / size_power - log_norm : 0;
  real log_floor_unit = 0;
  if (relative_floor) {
    real log_size = free_size ? log_stretch + log_norm : 0;
    log_floor_unit = -typical_decay(log_size, theta[2], slope);
  }
  theta[n_theta] *= exp(log_floor_unit);
  vector[n_theta - 1] kernel_theta = theta[2 : ];

  // Coordinates are z_raw times this factor: centred on wide axes, standardised on spare ones.
  vector[D] axis_factor;
  vector[D] raw_spread;
  vector[D] axis_use; // near 1 on a wide axis, and near 0 on a spare one
  {
    real stretch = unit_learned ? exp(-log_norm) / kernel_unit(kernel, kernel_theta, slope)
                   : exp(log_stretch);
    for (d in 1 : D) {
      raw_spread[d] = hypot(relative_scale[d], own_scales * resolution);
      axis_factor[d] = stretch * relative_scale[d] / raw_spread[d];
      axis_use[d] = square(relative_scale[d] / raw_spread[d]);
    }
  }
}
model {
  if (own_scales) {
    target += spectrum_lpdf(spectrum_raw | pivot, spectrum_prior) - 0.5 * dot_self(scale_own);
  }
  target += -0.5 * free_size * square((log_stretch - size_prior[1]) / size_prior[2]);
  target += log_floor_unit - free_size * log(size_power); // the Jacobians of gamma and the stretch
}
