// The likelihood in the Stan language alone: the model of record.
#include pair_similarity.stan
#include choice_likelihood.stan

real embedding_log_likelihood(matrix z,
                              matrix weight,
                              real rho,
                              vector theta,
                              vector lapse,
                              vector sharpness,
                              data real slope,
                              data int kernel,
                              data int euclidean,
                              data real smoothing,
                              data array[] int pair_row,
                              data array[] int pair_first,
                              data array[] int pair_second,
                              data array[,] int blocks,
                              data array[] int option,
                              data array[] int lapse_row,
                              data int n_shards,
                              data int n_threads) {
  vector[size(pair_row)] log_s = pair_log_similarity(z, weight, rho, theta, slope, kernel,
                                   euclidean, smoothing, pair_row, pair_first, pair_second);
  return choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
}
