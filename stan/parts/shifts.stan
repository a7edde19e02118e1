// A stimulus may lie elsewhere for each group. A *map* holds every stimulus's place for one group,
// or for one half of a group's people. Later parts see only `points`: the maps, one below another.
//
// The maps' offsets from the common places are sums of independent fields. A field's variance has
// up to three sources: the populations' shifts, whose scale is each stimulus's own; people's
// quirks; and how those change between a person's groups. Each axis has its share of all of them.
data {
  int<lower=0> n_maps, n_fields; // both 0 if places are shared
  int<lower=0, upper=3> n_shift_sources;
  matrix[n_maps, n_fields] map_design;
  matrix[n_fields, n_shift_sources] field_variance; // for each source, at a spread of 1
  matrix[n_shift_sources, 2] shift_prior; // mean and sd of each log spread
  int<lower=0, upper=1> learn_shifts;
  real<lower=0> shift_unevenness; // the sd of the stimuli's log scales
  real<lower=0> most_shift_scale;
  // About the precision that the answers give a field, in the units of `relative_scale`. It affects
  // only efficiency: the higher it is, the more the parameters are centred.
  vector<lower=0>[n_fields] field_precision;
}
transformed data {
  int n_points = N * max(1, n_maps);
  array[n_biases > 0 ? n_points : 0] int point_stimulus;
  for (p in 1 : size(point_stimulus)) {
    point_stimulus[p] = (p - 1) % N + 1;
  }
}
parameters {
  vector[learn_shifts * n_shift_sources] shift_log_spread;
  vector[learn_shifts * N] shift_own; // standardised log scales
  array[n_fields] matrix[N, D] shift_raw;
}
transformed parameters {
  vector[n_shift_sources] shift_spread;
  vector[(n_maps > 0) * N] shift_scale;
  array[D] matrix[(n_maps > 0) * N, n_fields] shift_field; // in the units of `z_raw`
  real shift_log_prior = 0;
  if (n_maps > 0) {
    for (k in 1 : n_shift_sources) {
      shift_spread[k] = exp(learn_shifts ? shift_log_spread[k] : shift_prior[k, 1]);
    }
    for (n in 1 : N) {
      real own = shift_spread[1] * (learn_shifts ? exp(shift_unevenness * shift_own[n]) : 1);
      shift_scale[n] = own / hypot(1, own / most_shift_scale);
    }
    for (f in 1 : n_fields) {
      real of_people = 0;
      for (k in 2 : n_shift_sources) {
        of_people += field_variance[f, k] * square(shift_spread[k]);
      }
      if (field_variance[f, 1] > 0) {
        vector[N] variance = field_variance[f, 1] * square(shift_scale) + of_people;
        vector[N] spread = sqrt(variance);
        for (d in 1 : D) {
          real precision = field_precision[f] * square(relative_scale[d]);
          vector[N] shrink = inv_sqrt(1 + precision * variance);
          vector[N] standard = shift_raw[f,  : , d] .* shrink;
          shift_log_prior += sum(log(shrink)) - 0.5 * dot_self(standard);
          shift_field[d,  : , f] = raw_spread[d] * (spread .* standard);
        }
      } else {
        for (d in 1 : D) {
          real shrink = inv_sqrt(1 + field_precision[f] * square(relative_scale[d]) * of_people);
          vector[N] raw = shift_raw[f,  : , d];
          shift_log_prior += N * log(shrink) - 0.5 * square(shrink) * dot_self(raw);
          shift_field[d,  : , f] = raw_spread[d] * sqrt(of_people) * shrink * raw;
        }
      }
    }
  }
}
model {
  target += shift_log_prior - 0.5 * dot_self(shift_own);
  for (k in 1 : learn_shifts * n_shift_sources) {
    target += -0.5 * square((shift_log_spread[k] - shift_prior[k, 1]) / shift_prior[k, 2]);
  }
}
likelihood {
  matrix[n_points, D] points;
  vector[size(point_stimulus)] point_bias = bias[point_stimulus];
  if (n_maps == 0) {
    points = z_raw;
  } else {
    matrix[n_fields + 1, n_maps] sums = append_row(ones_row_vector(n_maps), map_design');
    for (d in 1 : D) {
      points[ : , d] = to_vector(append_col(z_raw[ : , d], shift_field[d]) * sums);
    }
  }
}
