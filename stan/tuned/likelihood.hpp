// The whole likelihood and its gradient in one pass over plain arrays.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "distance.hpp"
#include "kernel.hpp"
#include "selection.hpp"

namespace bayessim {

using Table = std::vector<std::vector<int>>;

inline std::vector<Block> read_blocks(const Table& rows, const int* option, const int* lapse_row) {
  std::vector<Block> blocks;
  for (const auto& row : rows) {
    blocks.push_back({row[0], row[1], row[2], row[3], row[4], option, lapse_row});
    option += row[0] * row[3];
    lapse_row += row[3];
  }
  return blocks;
}

struct Gradient {
  SpaceAdjoint space;
  ShapeAdjoint shape;
  double unsafe = 0;
};

constexpr int BATCH = 4 * CHUNK;  // pairs that go through distance and kernel while in cache

inline PairArrays pair_arrays(int n_pairs) {
  thread_local AlignedValues memory;
  // Whole cache lines, and an odd number of them so that the arrays do not share cache sets.
  const std::size_t stride = ((n_pairs + 7) / 8 | 1) * 8;
  memory.resize(std::max(memory.size(), 8 * stride));
  auto nth = [&](int n) { return memory.data() + n * stride; };
  return {nth(0), nth(1), nth(2), nth(3), nth(4), nth(5), nth(6), nth(7)};
}

inline void add_into(AlignedValues& sum, const AlignedValues& part) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += part[i];
}

// Calls `work(shard, begin, end)` on batches of pairs. Each shard, a range of the pair table, is
// taken by one thread.
template <typename Work>
inline void over_pairs(long n_pairs, int n_shards, int n_threads, Work work) {
  std::atomic<int> next{0};
  auto take_shards = [&] {
    for (int s; (s = next++) < n_shards;) {
      const int end = n_pairs * (s + 1) / n_shards;
      for (int p = n_pairs * s / n_shards; p < end; p += BATCH) work(s, p, std::min(p + BATCH, end));
    }
  };
  std::vector<std::future<void>> helpers;
  for (int t = 1; t < std::min(n_threads, n_shards); ++t) {
    helpers.push_back(std::async(std::launch::async, take_shards));
  }
  take_shards();
  for (auto& helper : helpers) helper.get();
}

// Shards are summed in order, so that the result does not depend on the number of threads.
inline Gradient likelihood_gradient(const Space& space, const Shape& shape, const People& people,
                                    const std::vector<Block>& blocks, int n_shards, int n_threads,
                                    double& value, People& by_people) {
  const PairArrays arrays = pair_arrays(space.pairs.size);
  std::vector<Gradient> parts;
  for (int s = 0; s < n_shards; ++s) parts.push_back({SpaceAdjoint(space)});
  Gradient& sum = parts[0];
  const bool logarithms = !people.sharpness.empty();

  over_pairs(space.pairs.size, n_shards, n_threads, [&](int s, int begin, int end) {
    distances_step(space, begin, end, arrays.squared, arrays.sums);
    on_this_cpu([&] { similarities(shape, begin, end, arrays, logarithms, parts[s].unsafe); });
  });
  const double* table = logarithms ? arrays.log_similarity : arrays.similarity;
  for (const Block& block : blocks) {
    value += selection_block(block, table, people, arrays.slope, by_people, sum.unsafe);
  }
  over_pairs(space.pairs.size, n_shards, n_threads, [&](int s, int begin, int end) {
    on_this_cpu([&] { add_kernel_adjoint(shape, begin, end, arrays, parts[s].shape); });
    distances_adjoint_step(space, begin, end, arrays.slope, arrays.sums, parts[s].space);
  });

  for (int s = 1; s < n_shards; ++s) {
    const Gradient& part = parts[s];
    add_into(sum.space.z.values, part.space.z.values);
    add_into(sum.space.weight.values, part.space.weight.values);
    add_into(sum.space.pull.values, part.space.pull.values);
    sum.space.rho += part.space.rho;
    sum.shape.tau += part.shape.tau;
    sum.shape.floor += part.shape.floor;
    sum.shape.rate += part.shape.rate;
    sum.shape.exponent += part.shape.exponent;
    sum.unsafe += part.unsafe;
  }
  sum.space.add_pull(space);
  return std::move(sum);
}

}  // namespace bayessim
