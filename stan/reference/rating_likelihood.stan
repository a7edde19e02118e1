/**
 * Each rater's log-likelihood of ordered logistic ratings with lapses, in the Stan language alone.
 *
 * @param rater a row for each: power, intercept, slope, lapse rate, then the widths of the steps.
 *   The impression is intercept + slope * similarity^power, and the lowest threshold is 0.
 * @param share for each scale, how much of each step lies below each threshold
 * @param count each rater's number of ratings, which come rater by rater
 */
vector ratings_log_likelihood(vector log_s, matrix rater, data array[] matrix share,
                              data array[] int n_levels, data array[] int scale,
                              data array[] int count, data array[] int pair,
                              data array[] int level) {
  vector[rows(rater)] total = rep_vector(0, rows(rater));
  int done = 0;
  for (r in 1 : rows(rater)) {
    int top = n_levels[scale[r]];
    row_vector[cols(share[1])] threshold = rater[r, 5 : ] * share[scale[r]];
    for (i in done + 1 : done + count[r]) {
      real impression = rater[r, 2] + rater[r, 3] * exp(rater[r, 1] * log_s[pair[i]]);
      int k = level[i];
      real p = k < top ? inv_logit(threshold[k] - impression) : 1;
      if (k > 1) {
        p *= inv_logit(impression - threshold[k - 1]);
      }
      if (k > 1 && k < top) {
        p *= -expm1(threshold[k - 1] - threshold[k]);
      }
      total[r] += log((1 - rater[r, 4]) * p + rater[r, 4] / top + 1e-100);
    }
    done += count[r];
  }
  return total;
}
