/**
 * Log probability of a ranked selection (eq. 2 and 4).
 *
 * @param selected log similarity of each selected option, in rank order
 * @param unselected log of the summed similarity of the other options
 */
real ranked_log_probability(array[] real selected, real unselected) {
  real remaining = unselected;
  real total = 0;
  for (log_s in reverse(selected)) {
    remaining = log_sum_exp(remaining, log_s);
    total += log_s - remaining;
  }
  return total;
}

/**
 * Log probability of an unranked selection (eq. 3): the sum over all orders, by a recursion over
 * the subsets of selected options that are still on offer. A subset's bits are its members.
 */
real unranked_log_probability(array[] real selected, real unselected) {
  int n_subsets = to_int(round(2 ^ size(selected)));
  array[n_subsets] real remaining;
  array[n_subsets] real finish;
  remaining[1] = unselected;
  finish[1] = 0;
  for (subset in 1 : (n_subsets - 1)) {
    real ways;
    int bit = 1;
    for (log_s in selected) {
      if ((subset %/% bit) % 2) {
        int rest = subset - bit + 1;
        if (subset % bit == 0) {
          remaining[subset + 1] = log_sum_exp(remaining[rest], log_s);
          ways = log_s + finish[rest];
        } else {
          ways = log_sum_exp(ways, log_s + finish[rest]);
        }
      }
      bit *= 2;
    }
    finish[subset + 1] = ways - remaining[subset + 1];
  }
  return finish[n_subsets];
}

/**
 * The log-likelihood of each lapse rate's trials, or else of all, from the pairs' log similarities.
 *
 * @param lapse lapse rates; empty for none
 * @param sharpness each participant's exponent on similarity; empty for none
 * @param blocks a row for each block of like trials: options, selections, ranked, trials, outcomes
 * @param option each option's pair: a block's first options, then its second ones, and so on
 * @param lapse_row each trial's place in `lapse` and `sharpness`
 */
vector selection_log_likelihood(vector log_s, vector lapse, vector sharpness, array[,] int blocks,
                                array[] int option, array[] int lapse_row) {
  vector[rows(lapse) + !rows(lapse)] total = rep_vector(0, rows(lapse) + !rows(lapse));
  int options_before = 0;
  int trials_before = 0;
  for (kind in blocks) {
    int n_select = kind[2];
    int n_trials = kind[4];
    array[n_select] real selected;
    array[kind[1] - n_select] real others;
    for (t in 1 : n_trials) {
      int person = lapse_row[trials_before + t];
      for (r in 1 : kind[1]) {
        real strength = log_s[option[options_before + (r - 1) * n_trials + t]];
        if (rows(sharpness) > 0) {
          strength *= sharpness[person];
        }
        if (r <= n_select) {
          selected[r] = strength;
        } else {
          others[r - n_select] = strength;
        }
      }
      real unselected = size(others) == 1 ? others[1] : log_sum_exp(others);
      real log_p = kind[3] ? ranked_log_probability(selected, unselected)
                   : unranked_log_probability(selected, unselected);
      total[person] += rows(lapse) > 0 ? log_mix(lapse[person], -log(kind[5]), log_p) : log_p;
    }
    options_before += kind[1] * n_trials;
    trials_before += n_trials;
  }
  return total;
}
