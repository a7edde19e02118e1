// Some people answer without regard to the stimuli. Who does is summed out. A suspect is a named
// person in one kind of judgment.
//
// A guesser's choices and sorts have a likelihood that no parameter changes. In other tasks their
// traits have a fixed prior in place of the population's, under which the stimuli do not show.
data {
  int<lower=0> n_suspects, n_choosers, n_guesser_traits;
  real guessing_centre, guessing_spread; // the prior of the log odds of the guessers' share
  vector[n_suspects] blind_log_likelihood; // of the choices or sorts, if they were guessed
  // The first suspects are the people of the first lapse rates. A guesser's rate has no effect, so
  // any prior is right for it. A high one lets chains pass between guessing and attending.
  real idle_lapse_centre, idle_lapse_spread;
  array[(n_suspects > 0) * n_sorts] int<lower=0, upper=n_suspects> sort_suspect; // 0 is nobody
  array[n_suspects] int<lower=0> guesser_trait_count; // the next four come suspect by suspect
  array[n_guesser_traits] int<lower=1> guesser_trait_place, guesser_trait_row;
  vector[n_guesser_traits] guesser_trait_centre;
  vector<lower=0>[n_guesser_traits] guesser_trait_spread;
}
parameters {
  vector[n_suspects > 0] guessing_log_odds;
}
transformed parameters {
  vector[n_suspects] guessing_chance;
  real guessing_log_prior = 0;
}
likelihood {
  if (n_suspects > 0) {
    // Log ratios, of guessing to attending.
    vector[n_suspects] of_answers = blind_log_likelihood;
    vector[n_suspects] of_priors = rep_vector(guessing_log_odds[1], n_suspects);
    for (s in 1 : size(sort_suspect)) {
      if (sort_suspect[s] > 0) {
        of_answers[sort_suspect[s]] -= sort_totals[s];
      }
    }
    if (n_choosers > 0) {
      vector[n_choosers] logits = fma(pow(lapse_spread, lapse_pooling), lapse_raw[ : n_choosers],
                                      lapse_pooling * lapse_location);
      of_answers[ : n_choosers] -= choice_totals[ : n_choosers];
      of_priors[ : n_choosers] += 0.5 * (square((logits - lapse_location) / lapse_spread)
                                         - square((logits - idle_lapse_centre) / idle_lapse_spread))
                                  + log(lapse_spread / idle_lapse_spread);
    }
    if (n_guesser_traits > 0) {
      vector[n_guesser_traits] own = trait[guesser_trait_place];
      vector[n_guesser_traits] attending = (own - trait_centre[guesser_trait_row])
                                           ./ trait_spread[guesser_trait_row];
      vector[n_guesser_traits] guessed = (own - guesser_trait_centre) ./ guesser_trait_spread;
      vector[n_traits] log_spread;
      for (t in 1 : n_traits) {
        log_spread[t] = trait_size[t] > 1 ? log(trait_spread[t]) : 0;
      }
      int last = 0;
      for (p in 1 : n_suspects) {
        int first = last + 1;
        last += guesser_trait_count[p];
        if (last >= first) {
          of_priors[p] += 0.5 * dot_self(attending[first : last])
                          - 0.5 * dot_self(guessed[first : last])
                          + sum(log_spread[guesser_trait_row[first : last]])
                          - sum(log(guesser_trait_spread[first : last]));
        }
      }
    }
    vector[n_suspects] log_odds = of_answers + of_priors;
    guessing_chance = inv_logit(log_odds);
    // The likelihood gets its mean over who guesses, and the prior the rest of the sum.
    real expected = dot_product(guessing_chance, of_answers);
    log_likelihood += expected;
    guessing_log_prior = sum(log1p_exp(log_odds)) - n_suspects * log1p_exp(guessing_log_odds[1])
                         - expected
                         - 0.5 * square((guessing_log_odds[1] - guessing_centre) / guessing_spread);
  }
}
model {
  target += guessing_log_prior;
}
