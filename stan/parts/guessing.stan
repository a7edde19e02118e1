// Some people answer without regard to the stimuli. Who does is summed out. A suspect is a named
// person in one kind of judgment.
//
// A chain takes somebody for a guesser by a route. On a blind one, their answers have a likelihood
// that no parameter changes, and any prior is right for their traits. On another, their traits have
// a fixed prior in place of the population's, under which the stimuli do not show.
functions {
  #include guesser_priors.stan
}
data {
  int<lower=0> n_suspects, n_routes, n_choosers, n_guesser_traits;
  real guessing_centre, guessing_spread; // the prior of the log odds of the guessers' share
  array[n_routes] int<lower=1, upper=n_suspects> route_suspect; // it begins with each in turn
  vector[n_routes] route_log_share; // of that suspect's routes
  vector[n_routes] blind_log_likelihood; // 0 unless the route is blind
  // The first suspects are the people of the first lapse rates. A high prior on a guesser's rate
  // lets chains pass between guessing and attending.
  real idle_lapse_centre, idle_lapse_spread;
  // The blind routes, where 0 is none.
  array[(n_suspects > 0) * n_sorts] int<lower=0, upper=n_routes> sort_route;
  array[(n_suspects > 0) * n_rating_people] int<lower=0, upper=n_routes> rating_route;
  array[n_routes] int<lower=0> guesser_trait_count; // the next four come route by route
  array[n_guesser_traits] int<lower=1> guesser_trait_place, guesser_trait_row;
  vector[n_guesser_traits] guesser_trait_centre;
  vector<lower=0>[n_guesser_traits] guesser_trait_spread;
}
transformed data {
  vector[n_routes] guesser_log_spread; // summed over each route's traits
  {
    int last = 0;
    for (p in 1 : n_routes) {
      int count = guesser_trait_count[p];
      guesser_log_spread[p] = sum(log(guesser_trait_spread[last + 1 : last + count]));
      last += count;
    }
  }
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
    vector[n_routes] of_answers = blind_log_likelihood;
    vector[n_routes] of_priors = guessing_log_odds[1] + route_log_share;
    for (s in 1 : size(sort_route)) {
      if (sort_route[s] > 0) {
        of_answers[sort_route[s]] -= sort_totals[s];
      }
    }
    for (p in 1 : size(rating_route)) {
      if (rating_route[p] > 0) {
        of_answers[rating_route[p]] -= rating_totals[p];
      }
    }
    if (n_choosers > 0) {
      vector[n_choosers] logits = lapse_logit[ : n_choosers];
      of_answers[ : n_choosers] -= choice_totals[ : n_choosers];
      of_priors[ : n_choosers] += 0.5 * (square((logits - lapse_location) / lapse_spread)
                                         - square((logits - idle_lapse_centre) / idle_lapse_spread))
                                  + log(lapse_spread / idle_lapse_spread);
    }
    if (n_guesser_traits > 0) {
      of_priors += guesser_priors(trait, trait_centre, trait_spread, guesser_trait_count,
                                  guesser_trait_place, guesser_trait_row, guesser_trait_centre,
                                  guesser_trait_spread) - guesser_log_spread;
    }
    vector[n_routes] by_route = of_answers + of_priors;
    vector[n_suspects] log_odds = by_route[ : n_suspects];
    for (r in n_suspects + 1 : n_routes) {
      log_odds[route_suspect[r]] = log_sum_exp(log_odds[route_suspect[r]], by_route[r]);
    }
    vector[n_suspects] gain = log1p_exp(log_odds);
    guessing_chance = inv_logit(log_odds);
    // The likelihood gets its mean over who guesses, and the prior the rest of the sum.
    real expected = dot_product(exp(by_route - gain[route_suspect]), of_answers);
    log_likelihood += expected;
    guessing_log_prior = sum(gain) - n_suspects * log1p_exp(guessing_log_odds[1]) - expected
                         - 0.5 * square((guessing_log_odds[1] - guessing_centre) / guessing_spread);
  }
}
model {
  target += guessing_log_prior;
}
