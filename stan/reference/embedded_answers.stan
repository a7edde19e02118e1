// From coordinates to the likelihood of choices or ratings, in the Stan language alone.
#include pair_similarity.stan
#include choice_likelihood.stan
#include ratings.stan

vector embedded_choices(matrix z,
                        matrix weight,
                        real rho,
                        vector theta,
                        vector bias,
                        data real slope,
                        data real smoothing,
                        data array[] int form,
                        data array[,] int pairs,
                        vector lapse,
                        vector sharpness,
                        data array[,] int blocks,
                        data array[] int option,
                        data array[] int lapse_row) {
  vector[size(pairs[1])] log_s = pair_log_similarity(z, weight, rho, theta, bias, slope, smoothing,
                                   form, pairs);
  return choices_log_likelihood(log_s, lapse, sharpness, blocks, option, lapse_row);
}

matrix embedded_ratings(matrix z,
                        matrix weight,
                        real rho,
                        vector theta,
                        vector bias,
                        data real slope,
                        data real smoothing,
                        data array[] int form,
                        data array[,] int pairs,
                        matrix rater,
                        data array[] matrix share,
                        data array[] int n_levels,
                        data array[] int scale,
                        data array[] int count,
                        data array[] int pair,
                        data array[] int level,
                        data int ways) {
  vector[size(pairs[1])] log_s = pair_log_similarity(z, weight, rho, theta, bias, slope, smoothing,
                                   form, pairs);
  return ratings_log_likelihood(log_s, rater, share, n_levels, scale, count, pair, level, ways);
}
