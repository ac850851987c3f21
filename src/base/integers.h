// Integer arithmetic that rounds down and refuses to overflow.
#pragma once

#include <cstdint>
#include <span>

#include "base/error.h"

namespace pumice {

constexpr int64_t floor_div(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr int64_t floor_mod(int64_t a, int64_t b) {
  return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}
constexpr int64_t ceil_div(int64_t a, int64_t b) { return floor_div(a + b - 1, b); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// The smallest power of two that is at least `a`.
constexpr int64_t ceil_power_of_two(int64_t a) {
  int64_t power = 1;
  while (power < a) power *= 2;
  return power;
}

/// The largest power of two, up to `limit`, that divides `a`.
constexpr int64_t power_of_two_dividing(int64_t a, int64_t limit) {
  int64_t power = 1;
  while (power * 2 <= limit && a % (power * 2) == 0) power *= 2;
  return power;
}

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "a size is too large: {} + {} overflows", a, b);
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t result = 0;
  require(!__builtin_mul_overflow(a, b, &result), "a size is too large: {} * {} overflows", a, b);
  return result;
}

inline int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count = checked_mul(count, extent);
  return count;
}

}  // namespace pumice
