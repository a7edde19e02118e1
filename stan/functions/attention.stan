/**
 * Each group's log of attention times sensitivity^rho, up to a stretch of each axis.
 *
 * @param basis orthonormal contrasts between the groups
 * @param contrast a column for each axis, or one for all (sensitivity alone), or none
 * @param shared log attention common to all groups. Empty unless sensitivity is off: it then
 *   matters, because each group's weights must sum to D.
 */
matrix group_log_weights(matrix basis, matrix contrast, vector shared, int D) {
  matrix[rows(basis), D] result;
  for (g in 1 : rows(basis)) {
    real total = 0;
    for (d in 1 : D) {
      real value = rows(shared) > 0 ? shared[d] : 0;
      for (c in 1 : (cols(contrast) > 0) * cols(basis)) {
        value += basis[g, c] * contrast[c, cols(contrast) > 1 ? d : 1];
      }
      result[g, d] = value;
      total += exp(value);
    }
    for (d in 1 : rows(shared)) {
      result[g, d] -= log(total / D);
    }
  }
  return result;
}

/**
 * The weights that the likelihood uses: a row for each group, then one for each individual.
 *
 * An individual's log weights scatter about their group's by `spread[1]`, and keep the group's
 * sum. With `spread[2]`, a last column of `raw` gives them a sensitivity of their own.
 *
 * @param axis_weight a factor for each axis, at the groups' geometric mean
 */
matrix attention_rows(matrix group, vector axis_weight, matrix raw, vector spread,
                      array[] int individual_group) {
  int G = rows(group);
  int D = cols(group);
  matrix[G + rows(raw), D] weight;
  for (g in 1 : G) {
    for (d in 1 : D) {
      weight[g, d] = exp(group[g, d]);
    }
  }
  for (i in 1 : rows(raw)) {
    real group_total = 0;
    real total = 0;
    for (d in 1 : D) {
      weight[G + i, d] = weight[individual_group[i], d] * exp(spread[1] * raw[i, d]);
      group_total += weight[individual_group[i], d];
      total += weight[G + i, d];
    }
    real factor = group_total / total * (rows(spread) > 1 ? exp(spread[2] * raw[i, D + 1]) : 1);
    for (d in 1 : D) {
      weight[G + i, d] *= factor;
    }
  }
  for (d in 1 : D) {
    real factor = axis_weight[d];
    for (g in 1 : G) {
      factor *= exp(-group[g, d] / G);
    }
    for (row in 1 : rows(weight)) {
      weight[row, d] *= factor;
    }
  }
  return weight;
}

/**
 * Prior of contrasts between groups' log weights: each is a part that all axes share
 * (sensitivity) plus a part of each axis's own (attention).
 */
real contrasts_lpdf(matrix contrast, real shared_spread, real own_spread) {
  int D = cols(contrast);
  real total = 0;
  for (c in 1 : (D > 0) * rows(contrast)) {
    real row_sum = 0;
    for (d in 1 : D) {
      row_sum += contrast[c, d];
      total -= 0.5 * square(contrast[c, d] / own_spread);
    }
    total += 0.5 * square(row_sum) / D
             * (1 / square(own_spread) - 1 / (square(own_spread) + D * square(shared_spread)));
  }
  return total;
}
