// Arrays that start on a cache line, and whose memory the next gradient uses again.
#pragma once

#include <algorithm>
#include <map>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace bayessim {

constexpr std::size_t CACHE_LINE = 64, HUGE_PAGE = 2 << 20;

// By size. Every gradient asks for the same sizes, and fresh pages would cost more than their use.
inline std::vector<void*>& idle_blocks(std::size_t bytes) {
  static auto& idle = *new std::map<std::size_t, std::vector<void*>>;  // outlives Stan's stack
  return idle[bytes];
}

__attribute__((noinline)) inline void* take_block(std::size_t bytes) {
  std::vector<void*>& idle = idle_blocks(bytes);
  if (!idle.empty()) {
    void* block = idle.back();
    idle.pop_back();
    return block;
  }
  const bool large = bytes >= 2 * HUGE_PAGE;
  void* block = ::operator new(bytes, std::align_val_t(large ? HUGE_PAGE : CACHE_LINE));
#ifdef MADV_HUGEPAGE
  // Trials reach all over a large pair table, and would miss the cache of page addresses.
  if (large) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

__attribute__((noinline)) inline void return_block(void* block, std::size_t bytes) {
  idle_blocks(bytes).push_back(block);
}

// Its values are not initialised. Only the main thread may make or destroy one.
template <typename T>
class Buffer {
 public:
  explicit Buffer(std::size_t size)
      : size_(size), values_(static_cast<T*>(take_block(size * sizeof(T)))) {}
  Buffer(Buffer&& other) noexcept
      : size_(other.size_), values_(std::exchange(other.values_, nullptr)) {}
  ~Buffer() {
    if (values_) return_block(values_, size_ * sizeof(T));
  }

  std::size_t size() const { return size_; }
  T* data() const { return values_; }
  T& operator[](std::size_t i) const { return values_[i]; }
  void clear() const { std::fill_n(values_, size_, T()); }

 private:
  std::size_t size_;
  T* values_;
};

}  // namespace bayessim
