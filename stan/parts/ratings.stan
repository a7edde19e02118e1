// Ratings of pairs. A person's impression is offset + gain * closeness + logistic noise, and
// their own thresholds cut it into levels. A rater is a person under one row of weights.
functions {
  #include embedded_answers.stan
  #include rater_table.stan
}
data {
  int<lower=0> n_raters, n_ratings, n_scales, n_rating_pairs;
  array[3, n_rating_pairs] int<lower=1, upper=max({N, N * n_maps, n_rows})> rating_pairs;
  int<lower=0> n_steps, n_edges; // the most that any scale has
  array[n_scales] int<lower=2, upper=n_edges + 1> n_levels;
  // A step is a stretch of the scale, whose width is each person's own.
  array[n_scales] vector<lower=0>[n_steps] step_width; // were all levels equally wide; sums to 1
  array[n_scales] matrix[n_steps, n_edges] step_share; // how much of it lies below each threshold
  vector<lower=0>[n_scales] least_rating_noise;
  array[n_raters] int<lower=1, upper=n_scales> rater_scale;
  array[n_raters] int<lower=1, upper=n_rows> rater_row;
  // Places in `trait`: log power, offset, gain, log noise, logit lapse rate, steps' log factors.
  array[n_raters, 5 + n_steps] int<lower=1> rater_trait;
  array[n_raters] int<lower=1> rater_count; // the ratings come rater by rater
  array[n_ratings] int<lower=1, upper=n_rating_pairs> rating_pair;
  array[n_ratings] int<lower=1> rating_level;
  real<lower=0, upper=1> most_rating_lapse;
  // Somebody may have swapped the scale's ends, which negates their impression. That is summed out.
  int<lower=0> n_rating_people;
  array[n_raters] int<lower=1, upper=n_rating_people> rater_person;
  array[n_rating_people] int<lower=0> reversal_trait; // the place of its logit; 0 rules it out
}
transformed parameters {
  vector[n_rating_people] rating_reversed = rep_vector(0, n_rating_people); // its probability
}
likelihood {
  vector[n_rating_people] rating_totals; // of each person's ratings
  if (n_raters > 0) {
    matrix[n_raters, 5 + n_steps] rater
      = rater_table(trait, typical_log_s, near_log_s, rater_trait, rater_row, rater_scale, n_levels,
                    step_width, least_rating_noise, most_rating_lapse);
    matrix[n_rating_people, 2] either = rep_matrix(0, n_rating_people, 2);
    matrix[n_raters, 2] own = embedded_ratings(points, weight, rho, kernel_theta, point_bias, slope,
                                smoothing, form, rating_pairs, rater, step_share, n_levels,
                                rater_scale, rater_count, rating_pair, rating_level,
                                1 + (max(reversal_trait) > 0));
    for (r in 1 : n_raters) {
      for (way in 1 : 2) {
        either[rater_person[r], way] += own[r, way];
      }
    }
    for (p in 1 : n_rating_people) {
      rating_totals[p] = either[p, 1];
      if (reversal_trait[p] > 0) {
        real log_odds = trait[reversal_trait[p]] + either[p, 2] - either[p, 1];
        rating_totals[p] += log1p_exp(log_odds) - log1p_exp(trait[reversal_trait[p]]);
        rating_reversed[p] = inv_logit(log_odds);
      }
    }
    log_likelihood += sum(rating_totals);
  }
}
