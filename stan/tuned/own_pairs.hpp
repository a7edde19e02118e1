// Choices whose options each have a pair of their own, as when everybody sees other trials under
// their own weights. A table of similarities would save nothing, so each chunk of trials goes from
// coordinates to slopes while it is in the cache. It is for Euclidean distances without a bias.
#pragma once

#include "selection.hpp"
#include "similarities.hpp"

namespace bayessim {

class OwnPairs {
 public:
  OwnPairs(Space<float> space, bool exponential, Shape shape, Selection<float>& found)
      : space_(std::move(space)),
        exponential_(exponential),
        shape_(shape),
        found_(found),
        by_tau_(found.total.size()),
        by_log_rate_(by_tau_),
        by_last_(by_tau_) {}

  // It leaves the options' slopes by squared distance. False if something is out of range.
  __attribute__((noinline)) bool compute(bool logarithms) {
    on_this_cpu([&] { space_.stretch(); });
    bool safe = true;
    found_.for_chunks([&](const Block& block, int start, int n) {
      safe = safe && add_chunk(block, start, n, logarithms);
    });
    return safe;
  }

  // Of the choosers' totals under these weights.
  __attribute__((noinline)) SimilarityAdjoint<float> adjoint(const double* weight) const {
    SimilarityAdjoint<float> by{SpaceAdjoint<float>(space_), {}, {}};
    for (const Block& block : found_.blocks()) {
      in_stretches(space_.z, [&](auto stretch) { add_forces(stretch, block, weight, by.space); });
    }
    for (std::size_t i = 0; i < by_tau_.size(); ++i) {
      by.shape.tau += 0.5 * weight[i] * by_tau_[i];
      by.shape.rate += weight[i] * by_log_rate_[i] / shape_.rate;
      (exponential_ ? by.shape.floor : by.shape.exponent) += weight[i] * by_last_[i];
    }
    return by;
  }

 private:
  const Space<float> space_;
  const bool exponential_;
  const Shape shape_;
  Selection<float>& found_;
  std::vector<double> by_tau_, by_log_rate_, by_last_;  // for each chooser

  // Trial by trial, so that a query's forces are summed in registers, and no branch is a surprise.
  template <typename Stretch>
  void add_forces(Stretch stretch, const Block block, const double* weight,
                  const SpaceAdjoint<float>& by) const {
    using Lanes = typename Stretch::Lanes;
    const Panel<Lanes> z(space_.z, 0, stretch.column), weights(space_.weight, 0, stretch.column);
    const Panel<Lanes> by_z(by.z, 0, stretch.column), by_weight(by.weight, 0, stretch.column);
    const PairTable pairs = space_.pairs;
    const float* slope = found_.slope.data();
    for (int trial = 0; trial < block.n_trials; ++trial) {
      long p = block.place(0, trial);
      const long end = block.place(block.n_options, trial);
      const unsigned row = pairs.row[p];
      const float own_weight = weight[block.lapse_row[trial] - 1];
      Lanes held[Stretch::REGISTERS], sum[Stretch::REGISTERS] = {};
      each(stretch, [&](int k) { held[k] = 2 * own_weight * weights[row][k]; });
      while (p < end) {
        const int first = pairs.first[p];
        Lanes place[Stretch::REGISTERS], pull[Stretch::REGISTERS] = {};
        each(stretch, [&](int k) { place[k] = z[first][k]; });
        for (; p < end && pairs.first[p] == first; p += block.n_trials) {
          const std::uintptr_t other = unsigned(pairs.second[p]) * z.stride;
          each(stretch, [&, factor = slope[p]](int k) {
            const Lanes gap = place[k] - z.at(other)[k], force = factor * gap;
            sum[k] += force * gap, pull[k] += force;
            by_z.at(other)[k] -= held[k] * force;
          });
        }
        each(stretch, [&](int k) { by_z[first][k] += held[k] * pull[k]; });
      }
      each(stretch, [&](int k) { by_weight[row][k] += own_weight * sum[k]; });
    }
  }

  template <typename Stretch, typename Work>
  static void each(Stretch, Work work) {
#pragma GCC unroll 4
    for (int k = 0; k < Stretch::REGISTERS; ++k) work(k);
  }

  bool add_chunk(const Block& block, int start, int n, bool logarithms) {
    alignas(64) ByOption<float> table, log_squared, by_log_x, by_squared, by_last;
    alignas(64) float squared[CHUNK], unused[CHUNK], by_trial[3][CHUNK] = {};
    float unsafe = 0;
    for (int r = 0; r < block.n_options; ++r) {
      std::fill_n(squared, CHUNK, TINY<float> + space_.squared_smoothing);
      add_euclidean_squares(space_, block.place(r, start), block.place(r, start + n), squared);
      const PairArrays<float> own{table[r],      unused,     log_squared[r], by_log_x[r],
                                  by_squared[r], by_last[r], nullptr};
      on_this_cpu([&] {
        unsafe += apply_kernel(exponential_, shape_, logarithms, squared, n, own);
      });
    }
    if (unsafe || !found_.add_chunk(block, start, table, logarithms)) return false;
    on_this_cpu([&] {
      for (int r = 0; r < block.n_options; ++r) {
        float* slope = &found_.slope[block.place(r, start)];
        BAYESSIM_SIMD
        for (int i = 0; i < n; ++i) {
          const float own = slope[i] * by_log_x[r][i];
          by_trial[0][i] += own * log_squared[r][i];
          by_trial[1][i] += own;
          by_trial[2][i] += slope[i] * by_last[r][i];
          slope[i] *= by_squared[r][i];
        }
      }
      add_by_chooser(block.lapse_row + start, n, by_trial,
                     {by_tau_.data(), by_log_rate_.data(), by_last_.data()});
    });
    return true;
  }
};

}  // namespace bayessim
