/**
 * Weighted Minkowski distance (eq. 6) of each pair, smoothed to sqrt(d^2 + smoothing^2).
 *
 * @param z coordinates, one row a stimulus
 * @param weight one row of weights for each attention row
 * @param euclidean whether rho is fixed at 2
 * @param pair_row, pair_first, pair_second the pair table
 */
vector pair_distances(matrix z, matrix weight, real rho, int euclidean, real smoothing,
                      array[] int pair_row, array[] int pair_first, array[] int pair_second) {
  real tiny = 1e-100; // keeps gradients finite where two points coincide
  vector[size(pair_row)] distance;
  for (p in 1 : size(pair_row)) {
    real total = tiny;
    for (d in 1 : cols(z)) {
      real squared_gap = square(z[pair_first[p], d] - z[pair_second[p], d]);
      total += weight[pair_row[p], d]
               * (euclidean ? squared_gap : pow(squared_gap + tiny, rho / 2));
    }
    distance[p] = sqrt((euclidean ? total : pow(total, 2 / rho)) + square(smoothing));
  }
  return distance;
}
