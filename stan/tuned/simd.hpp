// Loops that the compiler can vectorise, and their dispatch to the running CPU.
//
// Only code called through `on_this_cpu` uses wide instructions, and it touches no Eigen type.
// So one build runs on every node of a cluster, and Eigen's alignment stays that of CmdStan's
// prebuilt main.o, which -march=native would break.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#define BAYESSIM_SIMD _Pragma("omp simd")

namespace bayessim {

// Elements handled at a time, so that the intermediate arrays stay in the first-level cache.
constexpr int CHUNK = 128;

inline int chunk_length(int begin, int end) { return end - begin < CHUNK ? end - begin : CHUNK; }

// The first of two limits is for single precision.
template <typename Real>
constexpr Real limit(double single, double twice) {
  return std::is_same_v<Real, float> ? single : twice;
}

template <typename To, typename From>
inline To same_bits(From from) {
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <typename Real>
inline Real clamped(Real x, Real bound) {
  x = x < -bound ? -bound : x;
  return x > bound ? bound : x;
}

constexpr double LOG_2 = 0.693147180559945309417;

// exp without branches; relative error near 1e-14. Saturates at exp(-700) and exp(700).
inline double simd_exp(double x) {
  constexpr double ROUNDER = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  x = clamped(x, 700.);
  const double rounded = x * (1 / LOG_2) + ROUNDER;
  const double r = x - (rounded - ROUNDER) * LOG_2;
  const double r2 = r * r, r4 = r2 * r2;
  const double low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
  const double middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
  const double high = (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
  const double power_of_2 = same_bits<double>((same_bits<std::uint64_t>(rounded) + 1023) << 52);
  return (low + r4 * (middle + r4 * high)) * power_of_2;
}

// For arguments within 87 of 0; relative error near 2e-7.
inline float bounded_exp(float x) {
  constexpr float ROUNDER = 0x1.8p23f + 127;  // with the exponent's bias
  const float rounded = x * float(1 / LOG_2) + ROUNDER;
  const float r = x - (rounded - ROUNDER) * float(LOG_2);
  const float high = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
  const float power_of_2 = same_bits<float>(same_bits<std::uint32_t>(rounded) << 23);
  return (1 + r * (1 + r * (0.5f + r * high))) * power_of_2;
}

inline double bounded_exp(double x) { return simd_exp(x); }
inline float simd_exp(float x) { return bounded_exp(clamped(x, 85.f)); }

// log without branches, for positive normal numbers; absolute error near 1e-15.
inline double simd_log(double x) {
  constexpr std::uint64_t ROOT_HALF = 0x3fe6a09e667f3bcd, ONE = 0x3ff0000000000000;
  const std::uint64_t shifted = same_bits<std::uint64_t>(x) + (ONE - ROOT_HALF);
  const double exponent = same_bits<double>(shifted >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
  const double mantissa = same_bits<double>((shifted & 0x000fffffffffffff) + ROOT_HALF);
  const double f = (mantissa - 1) / (mantissa + 1), g = f * f, g2 = g * g, g4 = g2 * g2;
  const double low = (2 + g * (2. / 3)) + g2 * (2. / 5 + g * (2. / 7));
  const double high = (2. / 9 + g * (2. / 11)) + g2 * (2. / 13 + g * (2. / 15));
  return exponent * LOG_2 + f * (low + g4 * (high + g4 * (2. / 17)));
}

inline float simd_log(float x) {
  constexpr std::int32_t ROOT_HALF = 0x3f3504f3;
  const std::int32_t shifted = same_bits<std::uint32_t>(x) - ROOT_HALF;
  const float mantissa = same_bits<float>((shifted & 0x007fffff) + ROOT_HALF);
  const float f = (mantissa - 1) / (mantissa + 1), g = f * f;
  return float(shifted >> 23) * float(LOG_2) +
         f * (2 + g * (2.f / 3 + g * (2.f / 5 + g * (2.f / 7))));
}

// Indices count from 1. The loop stays out of line, and so scalar: on many CPUs, microcode patches
// have made the vector gather instruction several times slower than plain loads.
template <typename Real>
__attribute__((noinline)) void gather(const Real* table, const int* index, int n,
                                      Real* __restrict values) {
#pragma GCC unroll 8
  for (int i = 0; i < n; ++i) values[i] = table[index[i] - 1L];
}

template <typename Real>
__attribute__((noinline)) void scatter_add(const Real* values, const int* index, int n,
                                           Real* __restrict table) {
#pragma GCC unroll 8
  for (int i = 0; i < n; ++i) table[index[i] - 1L] += values[i];
}

// Meanwhile subnormal numbers count as 0, since products of them can be a hundred times slower.
struct NoSubnormals {
#ifdef __x86_64__
  const unsigned before = _mm_getcsr();
  NoSubnormals() { _mm_setcsr(before | 0x8040); }
  ~NoSubnormals() { _mm_setcsr(before); }
#endif
};

#if defined(__x86_64__) && defined(__GNUC__)
#ifdef __clang__
#define BAYESSIM_AVX512 "avx512f,avx512dq,avx512vl,avx2,fma"
#else
#define BAYESSIM_AVX512 "avx512f,avx512dq,avx512vl,avx2,fma,prefer-vector-width=512"
#endif

inline bool has_avx512() {
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq");
}

template <typename Work>
__attribute__((target(BAYESSIM_AVX512), flatten)) void with_avx512(Work work) {
  work();
}

template <typename Work>
__attribute__((target("avx2,fma"), flatten)) void with_avx2(Work work) {
  work();
}
#endif

template <typename Work>
void on_this_cpu(Work work) {
  [[maybe_unused]] const NoSubnormals meanwhile;
#ifdef BAYESSIM_AVX512
  if (has_avx512()) return with_avx512(work);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2(work);
#endif
  work();
}

}  // namespace bayessim
