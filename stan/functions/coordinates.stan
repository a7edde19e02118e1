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

/** The prior of `raw` that makes the scale, resolution * sinh(raw), Student-t about zero. */
real scale_lpdf(real raw, real resolution, real width, real tail) {
  return log(cosh(raw)) - (tail + 1) / 2 * log1p(square(resolution * sinh(raw) / width) / tail);
}
