/**
 * The log density of boards, over that of placing the items at random.
 *
 * Each side of a board is the stretched coordinates times standard normal loadings, plus noise. With
 * the loadings and the board's origin and scale integrated out, that is an angular normal density.
 *
 * @param row, count each board's row of weights, and its number of items
 * @param place the items' places, board by board, each centred and with squares that sum to 1
 */
real boards_log_likelihood(matrix z, matrix weight, vector noise, data array[] int row,
                           data array[] int count, data array[] int item, data matrix place) {
  real total = 0;
  int done = 0;
  for (b in 1 : size(row)) {
    int n = count[b];
    matrix[n, cols(z)] seen;
    for (d in 1 : cols(z)) {
      vector[n] axis = z[item[done + 1 : done + n], d];
      seen[ : , d] = (axis - mean(axis)) * sqrt(weight[row[b], d]) / noise[b];
    }
    matrix[cols(z), cols(z)] root = cholesky_decompose(add_diag(crossprod(seen), 1));
    matrix[cols(z), 2] explained = mdivide_left_tri_low(root, seen' * place[done + 1 : done + n]);
    total -= 2 * sum(log(diagonal(root))) + (n - 1) * log1m(dot_self(to_vector(explained)));
    done += n;
  }
  return total;
}
