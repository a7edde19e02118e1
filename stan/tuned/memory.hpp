// Arrays that start on a cache line, so that no vector register straddles two.
#pragma once

#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace bayessim {

constexpr std::size_t CACHE_LINE = 64, HUGE_PAGE = 2 << 20;

template <typename T>
struct Aligned {
  using value_type = T;

  static std::align_val_t alignment(std::size_t n) {
    return std::align_val_t(n * sizeof(T) < 4 * HUGE_PAGE ? CACHE_LINE : HUGE_PAGE);
  }
  T* allocate(std::size_t n) {
    void* memory = ::operator new(n * sizeof(T), alignment(n));
#ifdef MADV_HUGEPAGE
    // Trials reach all over a large pair table, and would miss the cache of page addresses.
    if (alignment(n) == std::align_val_t(HUGE_PAGE)) madvise(memory, n * sizeof(T), MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t n) { ::operator delete(memory, alignment(n)); }
  bool operator==(const Aligned&) const { return true; }
  bool operator!=(const Aligned&) const { return false; }
};

using AlignedValues = std::vector<double, Aligned<double>>;

}  // namespace bayessim
