// Free sorts. A person takes the items in turn, and puts each on a pile in proportion to its mean
// attraction to that pile's items, or starts a new one. The order is one of a few random ones.
data {
  int<lower=0> n_sorts, n_sorted_pairs, n_turns, n_terms;
  array[n_sorts] int<lower=1, upper=n_rows> sort_row;
  array[n_sorts, 2] int<lower=1> sort_trait; // places of log power and coarseness
  array[n_sorts] int<lower=2> sort_size;
  array[n_sorts] int<lower=1> sort_orders;
  array[n_sorted_pairs] int<lower=1, upper=n_pairs> sorted_pair; // all pairs, sort by sort
  // A sparse matrix by rows. For each turn but the first, of each order of each sort, it takes the
  // pairs' attractions to the item's mean for the pile that it joined, and to the sum over piles.
  vector[n_terms] term_weight;
  array[n_terms] int<lower=1> term_pair;
  array[2 * n_turns + (n_sorts > 0)] int<lower=1> term_start;
  real<lower=0> least_attraction;
}
likelihood {
  vector[n_sorts] sort_totals;
  if (n_sorts > 0) {
    // Attractions are relative to that of a new pile.
    vector[n_sorted_pairs] attraction;
    int done = 0;
    for (s in 1 : n_sorts) {
      real power = exp(trait[sort_trait[s, 1]]);
      real shift = trait[sort_trait[s, 2]] - power * typical_log_s[sort_row[s]];
      int count = choose(sort_size[s], 2);
      for (i in done + 1 : done + count) {
        attraction[i] = exp(fma(power, log_s[sorted_pair[i]], shift)) + least_attraction;
      }
      done += count;
    }
    vector[2 * n_turns] pulls = csr_matrix_times_vector(2 * n_turns, n_sorted_pairs, term_weight,
                                                        term_pair, term_start, attraction);
    done = 0;
    for (s in 1 : n_sorts) {
      vector[sort_orders[s]] by_order;
      vector[sort_size[s] - 1] by_turn;
      for (o in 1 : sort_orders[s]) {
        for (t in 1 : sort_size[s] - 1) {
          int joined = term_start[done + 2] > term_start[done + 1];
          by_turn[t] = joined ? log(pulls[done + 1] / (1 + pulls[done + 2]))
                       : -log1p(pulls[done + 2]);
          done += 2;
        }
        by_order[o] = sum(by_turn);
      }
      sort_totals[s] = log_sum_exp(by_order) - log(sort_orders[s]);
    }
    log_likelihood += sum(sort_totals);
  }
}
