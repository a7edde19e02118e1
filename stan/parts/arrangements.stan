// Arrangements. A board is a random flat view of the space, with noise on each item's place.
// A board has a scale of its own, so the noise is a share of the size that its maker sees.
functions {
  #include board_likelihood.stan
}
data {
  int<lower=0> n_boards, n_placed;
  array[n_boards] int<lower=1, upper=n_rows> board_row;
  array[n_boards] int<lower=1> board_trait; // the place of the log noise
  array[n_boards] int<lower=3> board_size;
  array[n_placed] int<lower=1, upper=max(N, N * n_maps)> placed_item; // board by board
  matrix[n_placed, 2] place; // on each board centred, with squares that sum to 1
  real<lower=0> least_board_noise;
}
likelihood {
  if (n_boards > 0) {
    vector[n_boards] noise;
    for (b in 1 : n_boards) {
      noise[b] = (least_board_noise + exp(trait[board_trait[b]]))
                 * sqrt(typical_squared[board_row[b]] / 2);
    }
    log_likelihood += boards_log_likelihood(points, weight, noise, board_row, board_size,
                                            placed_item, place);
  }
}
