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
 * About how far the log of the exponential kernel has fallen at a distance of exp(log_size) units.
 * It levels off, since in a very large embedding it is the near pairs that meet the floor.
 */
real typical_decay(real log_size, real tau, real slope) {
  return slope / tau * 3 * tanh(exp(tau * log_size) / 3);
}
