// The kernel, which turns distance into similarity. theta is rho, then its own parameters.
functions {
  #include kernels.stan
}
data {
  int<lower=0, upper=3> kernel;
  real<lower=0> smoothing, slope; // see kernel_unit
  int<lower=0, upper=1> euclidean; // rho is fixed at 2
}
transformed parameters {
  real rho = theta[1];
}
