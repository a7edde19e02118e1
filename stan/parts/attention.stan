// Each group's weights on the axes: its attention, times its sensitivity to the power rho.
functions {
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
}
data {
  int<lower=1> G; // groups
  int<lower=G> n_rows; // ways of seeing the stimuli: the groups, then any individuals
  array[n_rows] int<lower=1, upper=G> row_group;
  matrix[G, G - 1] group_basis; // orthonormal contrasts
  int<lower=0, upper=1> group_attention, sensitivity;
  real<lower=0> attention_spread, sensitivity_spread;
}
transformed data {
  int shared_attention = G > 1 && group_attention && !sensitivity;
}
parameters {
  matrix[G - 1, group_attention ? D : sensitivity] contrast;
  vector[shared_attention * D] attention_shared;
}
transformed parameters {
  matrix[n_rows, D] log_weight;
  vector[D] log_weight_centre; // the weights under which the coordinates are stated
  {
    matrix[G, D] of_groups = group_log_weights(group_basis, contrast, attention_shared, D);
    log_weight = of_groups[row_group];
    log_weight_centre = of_groups' * rep_vector(1.0 / G, G);
  }
}
model {
  target += contrasts_lpdf(contrast | sensitivity * sensitivity_spread, attention_spread);
  target += -0.5 * G * dot_self(attention_shared) / square(attention_spread);
}
