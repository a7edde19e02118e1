#include closeness.stan

/**
 * The table that `ratings_log_likelihood` takes, from the raters' traits. parts/ratings.stan
 * explains the arguments.
 */
matrix rater_table(vector trait, vector typical_log_s, vector near_log_s, data array[,] int place,
                   data array[] int weight_row, data array[] int scale, data array[] int n_levels,
                   data array[] vector step_width, data vector least_noise, data real most_lapse) {
  int n_steps = rows(step_width[1]);
  matrix[size(place), 5 + n_steps] rater;
  for (r in 1 : size(place)) {
    vector[5 + n_steps] own = trait[place[r]];
    // The scale runs from -1 to 1, and its outer thresholds stay half a level from the ends.
    real reach = 1 - 1.0 / (n_levels[scale[r]] - 1);
    real precision = inv(least_noise[scale[r]] + exp(own[4]));
    real gain = own[3] * precision;
    vector[2] line = closeness_line(exp(own[1]), typical_log_s[weight_row[r]],
                                    near_log_s[weight_row[r]]);
    vector[n_steps] widths = step_width[scale[r]] .* exp(own[6 : ]);
    rater[r, 1] = exp(own[1]);
    rater[r, 2] = gain * line[2];
    rater[r, 3] = most_lapse * inv_logit(own[5]);
    rater[r, 4] = (own[2] + reach) * precision + gain * line[1];
    rater[r, 5] = 2 * reach * precision - rater[r, 4];
    rater[r, 6 : ] = 2 * reach * precision / sum(widths) * widths';
  }
  return rater;
}
