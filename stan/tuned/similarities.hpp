// From coordinates to the similarity of every pair of a table, and back from its slopes.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <vector>

#include "distance.hpp"
#include "kernel.hpp"
#include "minkowski.hpp"

namespace bayessim {

// A shard is a range of pairs that one thread can take. Their number depends on the data alone, and
// they are summed in order, so that a seed gives the same draws on any number of cores.
constexpr long PAIRS_A_SHARD = 250000, MOST_SHARDS = 4;
constexpr int BATCH = 4 * CHUNK;  // pairs that go through kernel and distance while in cache

template <typename Real>
struct SimilarityAdjoint {
  SpaceAdjoint<Real> space;
  Shape shape;
  std::vector<double> bias;
};

template <typename Real>
class Similarities {
 public:
  // `bias` may be empty. The table holds logarithms if that is asked for, or if there is a bias.
  Similarities(Space<Real> space, bool exponential, Shape shape, std::vector<double> bias,
               bool logarithms, int threads)
      : logarithms(logarithms || !bias.empty()),
        space_(std::move(space)),
        exponential_(exponential),
        shape_(shape),
        bias_(std::move(bias)),
        threads_(threads),
        shards_(std::clamp(size() / PAIRS_A_SHARD, 1L, MOST_SHARDS)),
        // Whole cache lines, and an odd number of them so that the arrays do not share cache sets.
        stride_(((size() + 15) / 16 | 1) * 16),
        memory_((7 - space_.euclidean) * stride_) {}

  const bool logarithms;
  long size() const { return space_.pairs.size; }
  const Real* table() const { return arrays().table; }
  Real* slope() const { return arrays().slope; }  // to add derivatives by log similarity to

  // Fills the table. False if some pair is beyond this precision's range.
  __attribute__((noinline)) bool compute() {
    on_this_cpu([&] { space_.stretch(); });
    std::atomic<bool> safe{true};
    in_shards([&](int, int begin, int end) {
      for (int start = begin; start < end; start += BATCH) {
        if (!compute_batch(start, std::min(start + BATCH, end))) safe = false;
      }
    });
    const PairTable pairs = space_.pairs;
    for (int p = 0; !bias_.empty() && p < pairs.size; ++p) {
      memory_[p] += bias_[pairs.first[p] - 1] + bias_[pairs.second[p] - 1];
    }
    return safe;
  }

  // It uses the slopes up.
  __attribute__((noinline)) SimilarityAdjoint<Real> adjoint() {
    std::vector<SimilarityAdjoint<Real>> parts;
    for (int s = 0; s < shards_; ++s) parts.push_back({SpaceAdjoint<Real>(space_), {}, {}});
    SimilarityAdjoint<Real>& sum = parts[0];
    sum.bias.resize(bias_.size());
    const PairTable pairs = space_.pairs;
    for (int p = 0; !bias_.empty() && p < pairs.size; ++p) {
      sum.bias[pairs.first[p] - 1] += slope()[p];
      sum.bias[pairs.second[p] - 1] += slope()[p];
    }
    in_shards([&](int shard, int begin, int end) {
      for (int start = begin; start < end; start += BATCH) {
        add_batch(start, std::min(start + BATCH, end), parts[shard]);
      }
    });
    on_this_cpu([&] {
      for (int s = 1; s < shards_; ++s) add(parts[s], sum);
      sum.space.add_pull(space_);
    });
    return std::move(sum);
  }

 private:
  static constexpr bool DOUBLE = std::is_same_v<Real, double>;
  const Space<Real> space_;
  const bool exponential_;
  const Shape shape_;
  const std::vector<double> bias_;
  const int threads_, shards_;
  const std::size_t stride_;
  const Buffer<Real> memory_;

  PairArrays<Real> arrays() const {
    auto nth = [&](int n) { return memory_.data() + n * stride_; };
    return {nth(0), nth(1), nth(2), nth(3), nth(4), nth(5), nth(space_.euclidean ? 5 : 6)};
  }

  bool compute_batch(int begin, int end) const {
    alignas(64) Real squared[BATCH + 4];
    if (space_.euclidean) {
      std::fill_n(squared, BATCH + 4, TINY<Real> + space_.squared_smoothing);
      add_euclidean_squares(space_, begin, end, squared);
    }
    Real unsafe = 0;
    on_this_cpu([&] {
      for (int p = begin; p < end; p += CHUNK) {
        const int n = chunk_length(p, end);
        Real* own = squared + (p - begin);
        if constexpr (DOUBLE) {
          if (!space_.euclidean) minkowski_squares(space_, p, p + n, own, arrays().sums);
        }
        unsafe += apply_kernel(exponential_, shape_, logarithms, own, n, arrays().from(p));
      }
    });
    return unsafe == 0;
  }

  void add_batch(int begin, int end, SimilarityAdjoint<Real>& by) const {
    on_this_cpu([&] {
      const PairArrays<Real> own = arrays().from(begin);
      add_kernel_adjoint(exponential_, shape_, logarithms, end - begin, own, by.shape);
      if constexpr (DOUBLE) {
        if (space_.euclidean) return;
        add_minkowski_adjoint(space_, begin, end, slope(), arrays().sums, by.space);
      }
    });
    if (space_.euclidean) add_euclidean_adjoint(space_, begin, end, slope(), by.space);
  }

  static void add(const SimilarityAdjoint<Real>& part, SimilarityAdjoint<Real>& sum) {
    using Adjoint = SpaceAdjoint<Real>;
    for (auto rows : {&Adjoint::z, &Adjoint::weight, &Adjoint::pull}) {
      const Real* from = (part.space.*rows)[0];
      Real* into = (sum.space.*rows)[0];
      const std::size_t count = (sum.space.*rows).values.size();
      BAYESSIM_SIMD
      for (std::size_t i = 0; i < count; ++i) into[i] += from[i];
    }
    sum.space.rho += part.space.rho;
    for (auto x : {&Shape::tau, &Shape::rate, &Shape::floor, &Shape::exponent, &Shape::level}) {
      sum.shape.*x += part.shape.*x;
    }
  }

  // Calls `work(shard, begin, end)` for each.
  void in_shards(const std::function<void(int, int, int)>& work) const {
    std::atomic<int> next{0};
    auto take_shards = [&] {
      for (int s; (s = next++) < shards_;)
        work(s, size() * s / shards_, size() * (s + 1) / shards_);
    };
    std::vector<std::future<void>> helpers;
    for (int t = 1; t < std::min(threads_, shards_); ++t) {
      helpers.push_back(std::async(std::launch::async, take_shards));
    }
    take_shards();
    for (auto& helper : helpers) helper.get();
  }
};

}  // namespace bayessim
