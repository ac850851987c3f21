// Judging results.
#pragma once

#include <optional>
#include <string>

#include "pumice/session.h"

#pragma GCC visibility push(default)
namespace pumice {

/// The relative L2 error, |got - expected| / |expected|; the absolute one if `expected` is all
/// zero. Infinite if the shapes, the types, or any integer or bool differ, or if one has a NaN or
/// an infinity where the other does not have the same.
double relative_error(const Array& got, const Array& expected);

struct Difference {
  std::string node;
  std::string output;
  double error = 0;
};

/// Runs `graph` with `options` and on the cpu device, and finds the first node with an output whose
/// relative_error exceeds `tolerance`. Slow: it fetches every node's outputs.
std::optional<Difference> first_difference(const Graph& graph, const Options& options,
                                           const Feeds& feeds, double tolerance);

}  // namespace pumice
#pragma GCC visibility pop
