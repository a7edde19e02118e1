// Selection probabilities of a block of like trials, and their adjoints.
// Twin of functions/selection.stan, vectorised across trials.
#pragma once

#include <array>
#include <optional>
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
  const int* lapse_row;  // from 1
  int first_option;      // among the study's; all first options come next, then all second ones...

  int place(int r, int trial) const { return first_option + r * n_trials + trial; }
};

inline bool is_one_run(const int* person, int n) {
  int others = 0;
#pragma omp simd reduction(| : others)
  for (int i = 0; i < n; ++i) others |= person[i] ^ person[0];
  return !others;
}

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

template <typename Real>
using ByOption = Real[MAX_OPTIONS][CHUNK];

// Adds each trial's values to its chooser's sums. Trials come in runs of one person.
template <typename Real>
inline void add_by_chooser(const int* person, int n, const Real (&values)[3][CHUNK],
                           const std::array<double*, 3>& sums) {
  const bool alone = is_one_run(person, n);
  for (int first = 0, end; first < n; first = end) {
    for (end = alone ? n : first + 1; end < n && person[end] == person[first];) ++end;
    Real a = 0, b = 0, c = 0;
#pragma omp simd reduction(+ : a, b, c)
    for (int i = first; i < end; ++i) a += values[0][i], b += values[1][i], c += values[2][i];
    const int who = person[first] - 1;
    sums[0][who] += a, sums[1][who] += b, sums[2][who] += c;
  }
}

// All trials of a study. A chooser is somebody with a lapse rate of their own, or else everybody.
template <typename Real>
class Selection {
 public:
  // Either of `lapse` and `sharpness` may be empty. `option` holds each option's pair, from 1.
  Selection(const std::vector<std::vector<int>>& table, const std::vector<int>& option,
            const std::vector<int>& lapse_row, const std::vector<double>& lapse,
            const std::vector<double>& sharpness)
      : total(std::max<std::size_t>(1, lapse.size())),
        by_lapse(total),
        by_sharpness(total),
        slope(option.size()),
        option_(option.data()),
        lapse_(total.size(), 0),
        sharpness_(total.size(), 1) {
    std::copy(lapse.begin(), lapse.end(), lapse_.begin());
    std::copy(sharpness.begin(), sharpness.end(), sharpness_.begin());
    int options = 0, trials = 0;
    for (const auto& row : table) {
      blocks_.push_back({row[0], row[1], row[2], row[3], row[4], &lapse_row[trials], options});
      options += row[0] * row[3];
      trials += row[3];
    }
  }

  std::vector<double> total, by_lapse, by_sharpness;  // each chooser's log-likelihood and slopes
  const Buffer<Real> slope;                           // by the log similarity of each option

  const std::vector<Block>& blocks() const { return blocks_; }

  // Calls `work(block, first trial, number of trials)`.
  template <typename Work>
  void for_chunks(Work work) const {
    for (const Block& block : blocks_) {
      for (int start = 0; start < block.n_trials; start += CHUNK) {
        work(block, start, chunk_length(start, block.n_trials));
      }
    }
  }

  // Sharpness needs a table of logarithms. False if some trial is beyond this precision's range.
  __attribute__((noinline)) bool compute(const Real* table, bool logarithms) {
    bool safe = true;
    for_chunks([&](const Block& block, int start, int n) {
      alignas(64) ByOption<Real> given;
      for (int r = 0; r < block.n_options; ++r) {
        gather(table, option_ + block.place(r, start), n, given[r]);
      }
      safe &= add_chunk(block, start, given, logarithms);
    });
    return safe;
  }

  // The same for one chunk, from its options' similarities, which it overwrites.
  __attribute__((noinline)) bool add_chunk(const Block& block, int start, ByOption<Real>& given,
                                           bool logarithms) {
    std::optional<Buffer<Real>> scratch;
    if (!block.ranked) scratch.emplace(3 * CHUNK << block.n_select);
    Real* spare = scratch ? scratch->data() : nullptr;
    int unsafe;
    on_this_cpu([&] { unsafe = choose(block, start, given, logarithms, spare); });
    return unsafe == 0;
  }

  // Adds the derivatives, by each pair's log similarity, of the totals under these weights.
  __attribute__((noinline)) void add_slopes(const double* weights, Real* into) const {
    const std::vector<Real> weight(weights, weights + total.size());
    if (std::any_of(weight.begin(), weight.end(), [](Real x) { return x != 1; })) {
      on_this_cpu([&] {
        for_chunks([&](const Block& block, int start, int n) {
          alignas(64) Real factor[CHUNK];
          of_choosers(weight, block.lapse_row + start, n, factor);
          for (int r = 0; r < block.n_options; ++r) {
            Real* own = &slope[block.place(r, start)];
            BAYESSIM_SIMD
            for (int i = 0; i < n; ++i) own[i] *= factor[i];
          }
        });
      });
    }
    scatter_add(slope.data(), option_, slope.size(), into);
  }

 private:
  const int* option_;
  std::vector<Real> lapse_, sharpness_;
  std::vector<Block> blocks_;

  static void of_choosers(const std::vector<Real>& values, const int* person, int n, Real* into) {
    if (!is_one_run(person, n)) return gather(values.data(), person, n, into);
    const Real own = values[*person - 1];
    BAYESSIM_SIMD
    for (int i = 0; i < CHUNK; ++i) into[i] = own;
  }

  // Returns how many values are out of range.
  int choose(const Block& block, int start, ByOption<Real>& log_ratio, bool logarithms,
             Real* scratch) {
    Choices<Real> c;
    alignas(64) Real rate[CHUNK], sharpness[CHUNK], attentive[CHUNK], by_trial[3][CHUNK];
    Real *log_p = by_trial[0], *by_rate = by_trial[1], *by_exponent = by_trial[2];
    const int n = chunk_length(start, block.n_trials), *person = block.lapse_row + start;
    of_choosers(lapse_, person, n, rate);
    of_choosers(sharpness_, person, n, sharpness);

    int unsafe = 0;  // counted in reals, it would leave GCC a branch, and the loop scalar
    for (int r = 0; r < block.n_options; ++r) {
      if (!logarithms) std::copy_n(log_ratio[r], n, c.similarity[r]);
      if (!logarithms || !r) continue;
      // Relative to the first option. An unselected one that is far below it counts for nothing.
      const Real most = FARTHEST_RATIO<Real>, least = r < block.n_select ? -most : -1e30;
#pragma omp simd reduction(+ : unsafe)
      for (int i = 0; i < n; ++i) {
        log_ratio[r][i] -= log_ratio[0][i];
        const Real x = sharpness[i] * log_ratio[r][i];
        unsafe += !(x > least) | !(x < most);
        c.similarity[r][i] = x;
      }
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) c.similarity[r][i] = simd_exp(c.similarity[r][i]);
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
      unsafe += !(mixed > LEAST_PROBABILITY<Real>);
      log_p[i] = simd_log(mixed);
      attentive[i] = (1 - rate[i]) * p * inverse;
      by_rate[i] = (chance - p) * inverse;
      by_exponent[i] = 0;
    }
    for (int r = 0; r < block.n_options; ++r) {
      const Real selected = r < block.n_select;
      const Real* exposure = c.exposure[r < block.n_select ? r : block.n_select];
      const Real* ratio = log_ratio[r];  // without logarithms, nobody asks for `by_exponent`
      Real* by_option = &slope[block.place(r, start)];
      BAYESSIM_SIMD
      for (int i = 0; i < n; ++i) {
        const Real own = attentive[i] * (selected - c.similarity[r][i] * exposure[i]);
        by_exponent[i] += own * ratio[i];
        by_option[i] = own * sharpness[i];
      }
    }
    add_by_chooser(person, n, by_trial, {total.data(), by_lapse.data(), by_sharpness.data()});
    return unsafe;
  }
};

}  // namespace bayessim
