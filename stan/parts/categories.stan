// Category answers, by the generalised context model (Nosofsky, 1986). A learner is one person,
// under one row of weights, with one set of exemplars. Their answers arrive as counts.
functions {
  /** The Minkowski distance of each column of `a` (down) from each column of `b` (across). */
  matrix cross_distance(matrix a, matrix b, real rho, int euclidean, real least_square) {
    if (euclidean) {
      row_vector[cols(a)] own = columns_dot_self(a) + least_square;
      return sqrt(append_row(append_row(a, own), ones_row_vector(cols(a)))'
                  * append_row(append_row(-2 * b, ones_row_vector(cols(b))), columns_dot_self(b)));
    }
    matrix[cols(a), cols(b)] result;
    for (j in 1 : cols(b)) {
      for (i in 1 : cols(a)) {
        real total = 0;
        for (d in 1 : rows(a)) {
          total += pow(abs(a[d, i] - b[d, j]) + 1e-12, rho);
        }
        result[i, j] = sqrt(pow(total, 2 / rho) + least_square);
      }
    }
    return result;
  }
}
data {
  int<lower=0> n_learners, n_seen, n_taught, n_counts;
  array[n_learners] int<lower=1, upper=n_rows> learner_row;
  array[n_learners, 3] int<lower=1> learner_size; // exemplars, answered stimuli, categories
  // Places in `trait`, or 0 for none: log sensitivity, log scaling, logit lapse, axes' log weights.
  array[n_learners, 3 + D] int<lower=0> learner_trait;
  array[n_seen] int<lower=1> seen; // points: the exemplars by category, then the answered stimuli
  array[n_taught] int<lower=1> category_size;
  array[n_taught] int<lower=0> category_trait; // the place of its log bias, or 0
  vector[n_counts] answer_count; // by stimulus, and then by category
  int<lower=0, upper=1> prototypes; // a category's exemplars give way to their mean
  // Similarity is the kernel's; or else exp(-sensitivity * distance / the typical distance).
  int<lower=0, upper=1> by_kernel;
  real<lower=0> least_square, least_support;
}
likelihood {
  if (n_learners > 0) {
    vector[D] typical_gap;
    for (d in 1 : D) {
      vector[N] axis = z_raw[ : , d];
      typical_gap[d] = pow(2 * (dot_self(axis) - square(sum(axis)) / N) / (N - 1), rho / 2);
    }
    int done_seen = 0;
    int done_taught = 0;
    int done_counts = 0;
    for (l in 1 : n_learners) {
      int E = learner_size[l, 1];
      int S = learner_size[l, 2];
      int K = learner_size[l, 3];
      vector[3 + D] own;
      for (t in 1 : 3 + D) {
        own[t] = learner_trait[l, t] ? trait[learner_trait[l, t]] : 0;
      }
      real lapse_rate = learner_trait[l, 3] ? inv_logit(own[3]) : 0;
      vector[D] stretch;
      for (d in 1 : D) {
        stretch[d] = weight[learner_row[l], d] * exp(own[3 + d]);
      }
      real factor = by_kernel ? 1 : exp(rho * own[1]) / dot_product(stretch, typical_gap);
      matrix[D, E] stored;
      matrix[D, S] tested;
      for (d in 1 : D) {
        real length = pow(factor * stretch[d], 1 / rho);
        for (e in 1 : E) {
          stored[d, e] = length * points[seen[done_seen + e], d];
        }
        for (s in 1 : S) {
          tested[d, s] = length * points[seen[done_seen + E + s], d];
        }
      }
      int R = prototypes ? K : E;
      matrix[D, R] compared;
      vector[K] log_bias;
      array[K + 1] int starts = rep_array(1, K + 1);
      for (k in 1 : K) {
        int count = category_size[done_taught + k];
        starts[k + 1] = starts[k] + count;
        log_bias[k] = category_trait[done_taught + k] ? trait[category_trait[done_taught + k]] : 0;
        for (d in 1 : prototypes * D) {
          compared[d, k] = sum(stored[d, starts[k] : starts[k + 1] - 1]) / count;
        }
      }
      if (prototypes) {
        starts = linspaced_int_array(K + 1, 1, K + 1);
      } else {
        compared = stored;
      }
      vector[R * S] distance = to_vector(cross_distance(compared, tested, rho, euclidean,
                                           least_square + by_kernel * square(smoothing)));
      vector[R * S] similarity = exp(by_kernel
                                     ? kernel_log_similarity(distance, kernel, kernel_theta, slope)
                                     : -distance);
      real scaling = exp(own[2]);
      real kept = 1 - lapse_rate;
      real guess = lapse_rate / K + least_support;
      vector[K] pull;
      for (s in 0 : S - 1) {
        for (k in 1 : K) {
          real support = sum(similarity[s * R + starts[k] : s * R + starts[k + 1] - 1]);
          pull[k] = fma(scaling, log(support + least_support), log_bias[k]);
        }
        pull = softmax(pull);
        for (k in 1 : K) {
          if (answer_count[done_counts + k] > 0) {
            log_likelihood += answer_count[done_counts + k] * log(fma(kept, pull[k], guess));
          }
        }
        done_counts += K;
      }
      done_seen += E + S;
      done_taught += K;
    }
  }
}
