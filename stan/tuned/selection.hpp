// Selection probabilities of a block of like trials, and their adjoints.
// Twin of functions/selection.stan, vectorised across trials.
#pragma once

#include <vector>

#include "simd.hpp"

namespace bayessim {

constexpr int MAX_OPTIONS = 8;

// Past these, ratios of similarities lose their digits; the caller then works with logarithms.
constexpr double LEAST_SIMILARITY = 1e-150, LEAST_PROBABILITY = 1e-290;

struct Block {
  int n_options, n_select, ranked, n_trials, n_outcomes;
  const int* option;     // pair of each option, from 1; all first options, then all second ones...
  const int* lapse_row;  // from 1
};

struct Choices {
  alignas(64) double similarity[MAX_OPTIONS][CHUNK], probability[CHUNK];
  // The derivative of log probability by an option's log similarity is
  // (1 if it was selected) - similarity * exposure. Unselected options share row n_select.
  alignas(64) double exposure[MAX_OPTIONS][CHUNK];
};

inline void sum_unselected(const Block& block, int n, const Choices& c, double* sum) {
  for (int i = 0; i < n; ++i) sum[i] = c.similarity[block.n_select][i];
  for (int r = block.n_select + 1; r < block.n_options; ++r) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) sum[i] += c.similarity[r][i];
  }
}

inline void ranked_choices(const Block& block, int n, Choices& c) {
  alignas(64) double remaining[CHUNK];
  sum_unselected(block, n, c, remaining);
  for (int i = 0; i < n; ++i) c.probability[i] = 1;
  for (int r = block.n_select - 1; r >= 0; --r) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      remaining[i] += c.similarity[r][i];
      c.exposure[r][i] = 1 / remaining[i];
      c.probability[i] *= c.similarity[r][i] * c.exposure[r][i];
    }
  }
  for (int r = 1; r < block.n_select; ++r) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) c.exposure[r][i] += c.exposure[r - 1][i];
  }
  for (int i = 0; i < n; ++i) c.exposure[block.n_select][i] = c.exposure[block.n_select - 1][i];
}

// Forward and backward passes over the subsets of the selected options.
inline void unranked_choices(const Block& block, int n, Choices& c, double* scratch) {
  const int k = block.n_select, all = (1 << k) - 1;
  auto table = [&](int which, int taken) { return scratch + (3 * taken + which) * CHUNK; };
  enum { INVERSE_REMAINING, REACH, FINISH };
  alignas(64) double unselected[CHUNK], share[CHUNK];
  sum_unselected(block, n, c, unselected);

  for (int taken = 0; taken <= all; ++taken) {
    for (int i = 0; i < n; ++i) table(REACH, taken)[i] = taken == 0;
  }
  for (int i = 0; i < n; ++i) table(FINISH, all)[i] = 1;
  for (int taken = all - 1; taken >= 0; --taken) {
    double *inverse = table(INVERSE_REMAINING, taken), *finish = table(FINISH, taken);
    for (int i = 0; i < n; ++i) inverse[i] = unselected[i], finish[i] = 0;
    for (int r = 0; r < k; ++r) {
      if (taken >> r & 1) continue;
      const double* next = table(FINISH, taken | 1 << r);
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        inverse[i] += c.similarity[r][i];
        finish[i] += c.similarity[r][i] * next[i];
      }
    }
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      inverse[i] = 1 / inverse[i];
      finish[i] *= inverse[i];
    }
  }
  for (int i = 0; i < n; ++i) c.probability[i] = table(FINISH, 0)[i];

  for (int r = 0; r <= k; ++r) {
    for (int i = 0; i < n; ++i) c.exposure[r][i] = 0;
  }
  for (int taken = 0; taken < all; ++taken) {
    const double *inverse = table(INVERSE_REMAINING, taken), *reach = table(REACH, taken);
    const double* finish = table(FINISH, taken);
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      share[i] = reach[i] * finish[i] / c.probability[i] * inverse[i];
      c.exposure[k][i] += share[i];
    }
    for (int r = 0; r < k; ++r) {
      if (taken >> r & 1) continue;
      double* next = table(REACH, taken | 1 << r);
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        c.exposure[r][i] += share[i];
        next[i] += reach[i] * (c.similarity[r][i] * inverse[i]);
      }
    }
  }
}

// A value for each participant; either vector may be empty. Also holds their derivatives.
struct People {
  std::vector<double> lapse, sharpness;
};

// Returns the block's log-likelihood, and adds its derivatives by each pair's log similarity and
// by each participant's values. Counts underflows in `unsafe`.
// `table` holds similarities, or their logarithms if participants have a sharpness.
inline double add_block(const Block& block, const double* table, const People& people,
                        double* by_log_similarity, People& by_people, double& unsafe) {
  Choices c;
  alignas(64) double rate[CHUNK] = {}, attentive[CHUNK], slope[CHUNK];
  alignas(64) double sharpness[CHUNK], by_sharpness[CHUNK], log_similarity[MAX_OPTIONS][CHUNK];
  std::vector<double> scratch(block.ranked ? 0 : 3 * CHUNK << block.n_select);
  const bool lapses = !people.lapse.empty(), sharpened = !people.sharpness.empty();
  const double chance = 1.0 / block.n_outcomes;
  double total = 0, underflows = 0;

  for (int start = 0; start < block.n_trials; start += CHUNK) {
    const int n = chunk_length(start, block.n_trials);
    const int* person = block.lapse_row + start;
    auto pairs = [&](int r) { return block.option + r * block.n_trials + start; };
    if (lapses) gather(people.lapse.data(), person, n, rate);
    if (sharpened) gather(people.sharpness.data(), person, n, sharpness);
    for (int r = 0; r < block.n_options; ++r) {
      gather(table, pairs(r), n, sharpened ? log_similarity[r] : c.similarity[r]);
      if (!sharpened) continue;
#pragma omp simd reduction(+ : underflows)
      for (int i = 0; i < n; ++i) {
        c.similarity[r][i] = simd_exp(sharpness[i] * log_similarity[r][i]);
        underflows += c.similarity[r][i] > LEAST_SIMILARITY ? 0.0 : 1.0;
      }
    }
    if (block.ranked) {
      ranked_choices(block, n, c);
    } else {
      unranked_choices(block, n, c, scratch.data());
    }

#pragma omp simd reduction(+ : total, underflows)
    for (int i = 0; i < n; ++i) {
      const double p = c.probability[i], mixed = (1 - rate[i]) * p + rate[i] * chance;
      const double inverse = 1 / mixed;
      underflows += p > LEAST_PROBABILITY ? 0.0 : 1.0;
      total += simd_log(mixed);
      attentive[i] = (1 - rate[i]) * p * inverse;
      slope[i] = (chance - p) * inverse;
      by_sharpness[i] = 0;
    }
    if (lapses) add_by_runs(slope, person, n, by_people.lapse.data());

    for (int r = 0; r < block.n_options; ++r) {
      const double selected = r < block.n_select;
      const double* exposure = c.exposure[r < block.n_select ? r : block.n_select];
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        slope[i] = attentive[i] * (selected - c.similarity[r][i] * exposure[i]);
      }
      if (sharpened) {
        BAYESSIM_SIMD
        for (int i = 0; i < n; ++i) {
          by_sharpness[i] += slope[i] * log_similarity[r][i];
          slope[i] *= sharpness[i];
        }
      }
      scatter_add(slope, pairs(r), n, by_log_similarity);
    }
    if (sharpened) add_by_runs(by_sharpness, person, n, by_people.sharpness.data());
  }
  unsafe += underflows;
  return total;
}

inline double selection_block(const Block& block, const double* table, const People& people,
                              double* by_log_similarity, People& by_people, double& unsafe) {
  double total;
  on_this_cpu([&] { total = add_block(block, table, people, by_log_similarity, by_people, unsafe); });
  return total;
}

}  // namespace bayessim
