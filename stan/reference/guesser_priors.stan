/**
 * For each route, the log ratio of its own normal prior on a person's traits to the population's,
 * but for the constant of its own. parts/guessing.stan explains the arguments.
 */
vector guesser_priors(vector trait, vector centre, vector spread, data array[] int count,
                      data array[] int place, data array[] int trait_row, data vector own_centre,
                      data vector own_spread) {
  vector[size(count)] ratio = rep_vector(0, size(count));
  int k = 0;
  for (p in 1 : size(count)) {
    for (j in 1 : count[p]) {
      k += 1;
      real attending = (trait[place[k]] - centre[trait_row[k]]) / spread[trait_row[k]];
      real guessed = (trait[place[k]] - own_centre[k]) / own_spread[k];
      ratio[p] += 0.5 * (square(attending) - square(guessed)) + log(spread[trait_row[k]]);
    }
  }
  return ratio;
}
