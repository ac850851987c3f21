// Throwing errors: `fail` and `require` for the user's mistakes, `invariant` for our own.
#pragma once

#include <string_view>

#include "base/text.h"
#include "pumice/error.h"

namespace pumice {

/// A fault in pumice itself.
class InternalError : public Error {
 public:
  explicit InternalError(const std::string& what) : Error("internal error: " + what) {}
};

template <class E, class... Args>
[[noreturn]] void fail(std::string_view pattern, const Args&... args) {
  throw E(message(pattern, args...));
}

template <class E = ModelError, class... Args>
void require(bool holds, std::string_view pattern, const Args&... args) {
  if (!holds) [[unlikely]] {
    fail<E>(pattern, args...);
  }
}

template <class... Args>
void invariant(bool holds, std::string_view pattern, const Args&... args) {
  require<InternalError>(holds, pattern, args...);
}

/// Inside a catch block: throws the current error again, of the same type, with `context` in front.
[[noreturn]] void rethrow_with_context(const std::string& context);

}  // namespace pumice
