/**
 * Weighted Minkowski distance (eq. 6) of each pair, smoothed to sqrt(d^2 + smoothing^2).
 *
 * @param z coordinates, one row a stimulus
 * @param weight one row of weights for each attention row
 * @param euclidean whether rho is fixed at 2
 * @param pairs each pair's row of weights, its first stimulus, and its second
 */
vector pair_distances(matrix z, matrix weight, real rho, int euclidean, real smoothing,
                      array[,] int pairs) {
  real tiny = 1e-100; // keeps gradients finite where two points coincide
  vector[size(pairs[1])] distance;
  for (p in 1 : size(pairs[1])) {
    real total = tiny;
    for (d in 1 : cols(z)) {
      real squared_gap = square(z[pairs[2, p], d] - z[pairs[3, p], d]);
      total += weight[pairs[1, p], d]
               * (euclidean ? squared_gap : pow(squared_gap + tiny, rho / 2));
    }
    distance[p] = sqrt((euclidean ? total : pow(total, 2 / rho)) + square(smoothing));
  }
  return distance;
}
