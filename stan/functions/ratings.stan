/**
 * Each rater's log-likelihood of ordered logistic ratings with lapses: as given in the first
 * column, and with the scale's ends swapped in the second, which is 0 unless `ways` is 2.
 *
 * @param rater a row for each: power, slope, lapse rate, each way's intercept, then the steps'
 *   widths. The impression is intercept +- slope * similarity^power; the lowest threshold is 0.
 * @param share for each scale, how much of each step lies below each threshold
 * @param count each rater's number of ratings, which come rater by rater
 */
matrix ratings_log_likelihood(vector log_s, matrix rater, data array[] matrix share,
                              data array[] int n_levels, data array[] int scale,
                              data array[] int count, data array[] int pair,
                              data array[] int level, data int ways) {
  matrix[rows(rater), 2] total = rep_matrix(0, rows(rater), 2);
  int done = 0;
  for (r in 1 : rows(rater)) {
    int top = n_levels[scale[r]];
    row_vector[cols(share[1])] threshold = rater[r, 6 : ] * share[scale[r]];
    for (i in done + 1 : done + count[r]) {
      real pull = rater[r, 2] * exp(rater[r, 1] * log_s[pair[i]]);
      int k = level[i];
      for (way in 1 : ways) {
        real impression = rater[r, 3 + way] + (way == 1 ? pull : -pull);
        real p = k < top ? inv_logit(threshold[k] - impression) : 1;
        if (k > 1) {
          p *= inv_logit(impression - threshold[k - 1]);
        }
        if (k > 1 && k < top) {
          p *= -expm1(threshold[k - 1] - threshold[k]);
        }
        total[r, way] += log((1 - rater[r, 3]) * p + rater[r, 3] / top + 1e-100);
      }
    }
    done += count[r];
  }
  return total;
}
