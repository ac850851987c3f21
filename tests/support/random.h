// Seeded choices for property tests.
#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace pumice::test {

/// Avoids the standard distributions, whose results differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// From `lo` to `hi`, both included.
  int64_t between(int64_t lo, int64_t hi) {
    return lo + static_cast<int64_t>(engine_() % static_cast<uint64_t>(hi - lo + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T pick(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }

  template <class T>
  std::vector<T> shuffled(std::vector<T> items) {
    for (int64_t i = 1; i < std::ssize(items); ++i) std::swap(items[i], items[between(0, i)]);
    return items;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace pumice::test
