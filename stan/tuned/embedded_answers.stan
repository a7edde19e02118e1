// Twin of reference/embedded_answers.stan. The C++ takes both steps in one, so that Stan never
// holds the pairs. It answers NaN where similarities underflow.
#include pair_similarity.stan
#include choice_likelihood.stan
#include ratings.stan

vector tuned_choices(matrix z,
                     matrix weight,
                     real rho,
                     vector shape,
                     vector bias,
                     data real smoothing,
                     data array[] int form,
                     data array[,] int pairs,
                     vector lapse,
                     vector sharpness,
                     data array[,] int blocks,
                     data array[] int option,
                     data array[] int lapse_row);

matrix tuned_ratings(matrix z,
                     matrix weight,
                     real rho,
                     vector shape,
                     vector bias,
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
                     data int ways);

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
  if (form[1] > 0) {
    vector[rows(lapse) + !rows(lapse)] total = tuned_choices(z, weight, rho,
                                                             kernel_shape
                                                             (form[1], theta, slope), bias,
                                                             smoothing, form, pairs, lapse,
                                                             sharpness, blocks, option, lapse_row);
    if (!is_nan(total[1])) {
      return total;
    }
  }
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
  if (form[1] > 0) {
    matrix[rows(rater), 2] total = tuned_ratings(z, weight, rho,
                                                 kernel_shape(form[1], theta, slope), bias,
                                                 smoothing, form, pairs, rater, share, n_levels,
                                                 scale, count, pair, level, ways);
    if (!is_nan(total[1, 1])) {
      return total;
    }
  }
  vector[size(pairs[1])] log_s = pair_log_similarity(z, weight, rho, theta, bias, slope, smoothing,
                                   form, pairs);
  return ratings_log_likelihood(log_s, rater, share, n_levels, scale, count, pair, level, ways);
}
