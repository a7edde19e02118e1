// Selection probabilities of a block of like trials, and their adjoints.
// Twin of functions/selection.stan, vectorised across trials.
#pragma once

#include <vector>

#include "memory.hpp"
#include "simd.hpp"

namespace bayessim {

constexpr int MAX_OPTIONS = 8;

// Past these, probabilities lose their digits, and a more careful path takes over.
template <typename Real>
constexpr Real FARTHEST_RATIO = limit<Real>(60, 300);  // the log of one of two similarities
template <typename Real>
constexpr Real LEAST_PROBABILITY = limit<Real>(1e-25, 1e-280);

struct Block {
  int n_options, n_select, ranked, n_trials, n_outcomes;
  const int* option;     // pair of each option, from 1; all first options, then all second ones...
  const int* lapse_row;  // from 1
};

template <typename Real>
struct Choices {
  alignas(64) Real similarity[MAX_OPTIONS][CHUNK], probability[CHUNK];
  // The derivative of log probability by an option's log similarity is
  // (1 if it was selected) - similarity * exposure. Unselected options share row n_select.
  alignas(64) Real exposure[MAX_OPTIONS][CHUNK];
};

template <typename Real>
inline void sum_unselected(const Block& block, int n, const Choices<Real>& c, Real* sum) {
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) sum[i] = c.similarity[block.n_select][i];
  for (int r = block.n_select + 1; r < block.n_options; ++r) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) sum[i] += c.similarity[r][i];
  }
}

template <typename Real>
inline void ranked_choices(const Block& block, int n, Choices<Real>& c) {
  alignas(64) Real remaining[CHUNK];
  sum_unselected(block, n, c, remaining);
  BAYESSIM_SIMD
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
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) c.exposure[block.n_select][i] = c.exposure[block.n_select - 1][i];
}

// Forward and backward passes over the subsets of the selected options.
template <typename Real>
inline void unranked_choices(const Block& block, int n, Choices<Real>& c, Real* scratch) {
  const int k = block.n_select, all = (1 << k) - 1;
  auto table = [&](int which, int taken) { return scratch + (3 * taken + which) * CHUNK; };
  enum { INVERSE_REMAINING, REACH, FINISH };
  alignas(64) Real unselected[CHUNK], share[CHUNK];
  sum_unselected(block, n, c, unselected);

  for (int taken = 0; taken <= all; ++taken) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) table(REACH, taken)[i] = taken == 0;
  }
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) table(FINISH, all)[i] = 1;
  for (int taken = all - 1; taken >= 0; --taken) {
    Real *inverse = table(INVERSE_REMAINING, taken), *finish = table(FINISH, taken);
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) inverse[i] = unselected[i], finish[i] = 0;
    for (int r = 0; r < k; ++r) {
      if (taken >> r & 1) continue;
      const Real* next = table(FINISH, taken | 1 << r);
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
  BAYESSIM_SIMD
  for (int i = 0; i < n; ++i) c.probability[i] = table(FINISH, 0)[i];

  for (int r = 0; r <= k; ++r) {
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) c.exposure[r][i] = 0;
  }
  for (int taken = 0; taken < all; ++taken) {
    const Real *inverse = table(INVERSE_REMAINING, taken), *reach = table(REACH, taken);
    const Real* finish = table(FINISH, taken);
    BAYESSIM_SIMD
    for (int i = 0; i < n; ++i) {
      share[i] = reach[i] * finish[i] / (c.probability[i] + LEAST_PROBABILITY<Real> * Real(1e-10));
      share[i] *= inverse[i];
      c.exposure[k][i] += share[i];
    }
    for (int r = 0; r < k; ++r) {
      if (taken >> r & 1) continue;
      Real* next = table(REACH, taken | 1 << r);
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        c.exposure[r][i] += share[i];
        next[i] += reach[i] * (c.similarity[r][i] * inverse[i]);
      }
    }
  }
}

// All trials of a study. A chooser is somebody with a lapse rate of their own, or else everybody.
template <typename Real>
class Selection {
 public:
  // Either of `lapse` and `sharpness` may be empty.
  Selection(const std::vector<std::vector<int>>& blocks, const std::vector<int>& option,
            const std::vector<int>& lapse_row, const std::vector<double>& lapse,
            const std::vector<double>& sharpness)
      : total(std::max<std::size_t>(1, lapse.size())),
        by_lapse(total),
        by_sharpness(total),
        lapse_(total.size(), 0),
        sharpness_(total.size(), 1),
        slope_(option.size()) {
    std::copy(lapse.begin(), lapse.end(), lapse_.begin());
    std::copy(sharpness.begin(), sharpness.end(), sharpness_.begin());
    const int *options = option.data(), *choosers = lapse_row.data();
    for (const auto& row : blocks) {
      blocks_.push_back({row[0], row[1], row[2], row[3], row[4], options, choosers});
      options += row[0] * row[3];
      choosers += row[3];
    }
  }

  std::vector<double> total, by_lapse, by_sharpness;  // each chooser's log-likelihood and slopes

  // Sharpness needs a table of logarithms. False if some trial is beyond this precision's range.
  __attribute__((noinline)) bool compute(const Real* table, bool logarithms) {
    Real unsafe = 0;
    for (const Block& block : blocks_) {
      const Buffer<Real> scratch(block.ranked ? 0 : 3 * CHUNK << block.n_select);
      on_this_cpu([&] {
        for (int start = 0; start < block.n_trials; start += CHUNK) {
          unsafe += add_chunk(block, start, table, logarithms, scratch.data());
        }
      });
    }
    return unsafe == 0;
  }

  // Adds the derivatives, by each pair's log similarity, of the totals under these weights.
  __attribute__((noinline)) void add_slopes(const std::vector<double>& weights, Real* into) const {
    const std::vector<Real> weight(weights.begin(), weights.end());
    const bool unweighted =
        std::all_of(weight.begin(), weight.end(), [](Real x) { return x == 1; });
    on_this_cpu([&] {
      alignas(64) Real factor[CHUNK], weighted[CHUNK];
      for (const Block& block : blocks_) {
        for (int start = 0; start < block.n_trials; start += CHUNK) {
          const int n = chunk_length(start, block.n_trials);
          if (!unweighted) gather(weight.data(), block.lapse_row + start, n, factor);
          for (int r = 0; r < block.n_options; ++r) {
            const int* pairs = block.option + r * block.n_trials + start;
            const Real* own = slope_of(pairs);
            if (!unweighted) {
              BAYESSIM_SIMD
              for (int i = 0; i < n; ++i) weighted[i] = factor[i] * own[i];
            }
            scatter_add(unweighted ? own : weighted, pairs, n, into);
          }
        }
      }
    });
  }

 private:
  std::vector<Real> lapse_, sharpness_;
  std::vector<Block> blocks_;
  const Buffer<Real> slope_;  // by the log similarity of each option

  Real* slope_of(const int* options) const { return slope_.data() + (options - blocks_[0].option); }

  Real add_chunk(const Block& block, int start, const Real* table, bool logarithms, Real* scratch) {
    Choices<Real> c;
    alignas(64) Real rate[CHUNK], sharpness[CHUNK], attentive[CHUNK], log_ratio[MAX_OPTIONS][CHUNK];
    alignas(64) Real log_p[CHUNK], by_rate[CHUNK], by_exponent[CHUNK];
    const int n = chunk_length(start, block.n_trials), *person = block.lapse_row + start;
    auto pairs = [&](int r) { return block.option + r * block.n_trials + start; };
    int others = 0;
#pragma omp simd reduction(| : others)
    for (int i = 0; i < n; ++i) others |= person[i] ^ person[0];
    if (others) {
      gather(lapse_.data(), person, n, rate);
      gather(sharpness_.data(), person, n, sharpness);
    } else {
      const Real own_rate = lapse_[*person - 1], own_sharpness = sharpness_[*person - 1];
      BAYESSIM_SIMD
      for (int i = 0; i < CHUNK; ++i) rate[i] = own_rate, sharpness[i] = own_sharpness;
    }

    Real unsafe = 0;
    for (int r = 0; r < block.n_options; ++r) {
      gather(table, pairs(r), n, logarithms ? log_ratio[r] : c.similarity[r]);
      if (!logarithms || !r) continue;
      // Relative to the first option. An unselected one that is far below it counts for nothing.
      const Real most = FARTHEST_RATIO<Real>, least = r < block.n_select ? -most : -1e30;
#pragma omp simd reduction(+ : unsafe)
      for (int i = 0; i < n; ++i) {
        log_ratio[r][i] -= log_ratio[0][i];
        const Real x = sharpness[i] * log_ratio[r][i];
        unsafe += (x > least) & (x < most) ? Real(0) : Real(1);
        c.similarity[r][i] = simd_exp(x);
      }
    }
    if (logarithms) {
      BAYESSIM_SIMD
      for (int i = 0; i < CHUNK; ++i) c.similarity[0][i] = 1, log_ratio[0][i] = 0;
    }
    block.ranked ? ranked_choices(block, n, c) : unranked_choices(block, n, c, scratch);

    const Real chance = 1.0 / block.n_outcomes;
#pragma omp simd reduction(+ : unsafe)
    for (int i = 0; i < n; ++i) {
      const Real p = c.probability[i], mixed = (1 - rate[i]) * p + rate[i] * chance;
      const Real inverse = 1 / mixed;
      unsafe += mixed > LEAST_PROBABILITY<Real> ? Real(0) : Real(1);
      log_p[i] = simd_log(mixed);
      attentive[i] = (1 - rate[i]) * p * inverse;
      by_rate[i] = (chance - p) * inverse;
      by_exponent[i] = 0;
    }
    for (int r = 0; r < block.n_options; ++r) {
      const Real selected = r < block.n_select;
      const Real* exposure = c.exposure[r < block.n_select ? r : block.n_select];
      const Real* ratio = logarithms ? log_ratio[r] : rate;  // without them, nobody asks for this
      Real* slope = slope_of(pairs(r));
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        const Real own = attentive[i] * (selected - c.similarity[r][i] * exposure[i]);
        by_exponent[i] += own * ratio[i];
        slope[i] = own * sharpness[i];
      }
    }

    for (int first = 0, end; first < n; first = end) {  // trials come in runs of one person
      for (end = others ? first + 1 : n; end < n && person[end] == person[first];) ++end;
      Real value = 0, rate_slope = 0, exponent_slope = 0;
#pragma omp simd reduction(+ : value, rate_slope, exponent_slope)
      for (int i = first; i < end; ++i) {
        value += log_p[i], rate_slope += by_rate[i], exponent_slope += by_exponent[i];
      }
      const int who = person[first] - 1;
      total[who] += value, by_lapse[who] += rate_slope, by_sharpness[who] += exponent_slope;
    }
    return unsafe;
  }
};

}  // namespace bayessim
