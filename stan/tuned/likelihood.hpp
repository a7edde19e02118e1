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
  People people;
  double value = 0, unsafe = 0;
};

inline PairArrays pair_arrays(int n_pairs) {
  thread_local std::vector<double> memory;
  // Whole cache lines, and an odd number of them so that the arrays do not share cache sets.
  const std::size_t stride = ((n_pairs + 7) / 8 | 1) * 8;
  memory.resize(std::max(memory.size(), 8 * stride + 8));
  double* at = memory.data() + (64 - reinterpret_cast<std::uintptr_t>(memory.data()) % 64) / 8;
  auto nth = [&](int n) { return at + n * stride; };
  return {nth(0), nth(1), nth(2), nth(3), nth(4), nth(5), nth(6), nth(7)};
}

inline void add_into(std::vector<double>& sum, const std::vector<double>& part) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += part[i];
}

// A shard is a range of pairs with the blocks that use them; `shards` holds where each ends.
// Shards are summed in order, so that the result does not depend on the number of threads.
inline Gradient likelihood_gradient(const Space& space, const Shape& shape, const People& people,
                                    const std::vector<Block>& blocks, const Table& shards,
                                    int n_threads, const Gradient& zero) {
  const PairArrays arrays = pair_arrays(shards.back()[0]);
  const int n_shards = shards.size();
  std::vector<Gradient> parts(n_shards, zero);
  std::atomic<int> next{0};
  const bool logarithms = !people.sharpness.empty();
  const double* table = logarithms ? arrays.log_similarity : arrays.similarity;

  auto take_shards = [&] {
    for (int s; (s = next++) < n_shards;) {
      const int begin = s ? shards[s - 1][0] : 0, end = shards[s][0];
      Gradient& part = parts[s];
      distances_step(space, begin, end, arrays.squared, arrays.sums);
      on_this_cpu([&] { similarities(shape, begin, end, arrays, logarithms, part.unsafe); });
      for (int b = s ? shards[s - 1][1] : 0; b < shards[s][1]; ++b) {
        part.value +=
            selection_block(blocks[b], table, people, arrays.slope, part.people, part.unsafe);
      }
      on_this_cpu([&] { add_kernel_adjoint(shape, begin, end, arrays, part.shape); });
      distances_adjoint_step(space, begin, end, arrays.slope, arrays.sums, part.space);
    }
  };
  std::vector<std::future<void>> helpers;
  for (int t = 1; t < std::min(n_threads, n_shards); ++t) {
    helpers.push_back(std::async(std::launch::async, take_shards));
  }
  take_shards();
  for (auto& helper : helpers) helper.get();

  Gradient& sum = parts[0];
  for (int s = 1; s < n_shards; ++s) {
    const Gradient& part = parts[s];
    add_into(sum.space.z.values, part.space.z.values);
    add_into(sum.space.weight.values, part.space.weight.values);
    add_into(sum.people.lapse, part.people.lapse);
    add_into(sum.people.sharpness, part.people.sharpness);
    sum.space.rho += part.space.rho;
    sum.shape.tau += part.shape.tau;
    sum.shape.floor += part.shape.floor;
    sum.shape.rate += part.shape.rate;
    sum.shape.exponent += part.shape.exponent;
    sum.value += part.value;
    sum.unsafe += part.unsafe;
  }
  return std::move(sum);
}

}  // namespace bayessim
