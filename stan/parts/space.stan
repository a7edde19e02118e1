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

  /** The prior of `raw` that makes the scale, factor * sinh(raw), Student-t about zero. */
  real scale_lpdf(real raw, real factor, real width, real tail) {
    return log(factor * cosh(raw))
           - (tail + 1) / 2 * log1p(square(factor * sinh(raw) / width) / tail);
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
  // The scales are held at `scale_prior`, or learned up to one size, or learned for each axis.
  int<lower=0, upper=1> free_size;
  int<lower=0, upper=free_size> own_scales;
  vector<lower=0>[D] scale_prior;
  real<lower=0> common_scale_spread, scale_tail;
  int<lower=0, upper=1> unit_learned; // beta or kappa is learned, so the coordinates' size is fixed
  // These three affect only efficiency.
  int<lower=0, upper=1> relative_floor; // the exponential's gamma is learned, with no upper bound
  real<lower=0> resolution; // the share of the size below which the data say little about an axis
  real<lower=0> norm_spread; // how far the relative scales' norm may stray from 1
}
parameters {
  vector[free_size] size_raw; // the log of the embedding's size, times `size_power`
  vector[own_scales * D] scale_own; // asinh(relative scale / resolution); signed, so 0 is no wall
}
transformed parameters {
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
  for (d in 1 : own_scales * D) {
    target += scale_lpdf(scale_own[d] | resolution * exp(log_stretch), scale_prior[d], scale_tail);
  }
  // With own scales, the stretch is one parameter too many. Its prior leaves the scales' alone.
  target += -0.5 * square(own_scales ? log_norm / norm_spread : log_stretch / common_scale_spread);
  target += log_floor_unit - free_size * log(size_power); // the Jacobians of gamma and the stretch
}
