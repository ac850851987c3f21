// 128-bit structural hashes. Immutable expressions carry one, and two of them count as the same
// when their fingerprints are: comparing costs O(1), with no global table to lock or to leak.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace pumice {

class Fingerprint {
 public:
  template <class... Parts>
  static Fingerprint of(const Parts&... parts) {
    Fingerprint result;
    (result.add(parts), ...);
    return result;
  }

  /// Mixes in an integer, an enumerator, anything with a fingerprint(), or a list of those.
  template <class T>
  void add(const T& part) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      add_word(static_cast<uint64_t>(part));
    } else if constexpr (std::is_same_v<T, Fingerprint>) {
      add_word(part.low_);
      add_word(part.high_);
    } else if constexpr (requires { part.fingerprint(); }) {
      add(part.fingerprint());
    } else {
      add_word(part.size());
      for (const auto& item : part) add(item);
    }
  }

  auto operator<=>(const Fingerprint&) const = default;

  struct Hash {
    size_t operator()(const Fingerprint& key) const noexcept { return key.low_; }
  };

 private:
  static uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  }

  void add_word(uint64_t word) {
    const uint64_t mixed = scramble(low_ + word);
    low_ = scramble(high_ ^ word) + mixed;
    high_ = mixed + 0x9e3779b97f4a7c15U;
  }

  uint64_t low_ = 0x243f6a8885a308d3U;
  uint64_t high_ = 0x13198a2e03707344U;
};

template <class T>
using FingerprintMap = std::unordered_map<Fingerprint, T, Fingerprint::Hash>;

}  // namespace pumice
