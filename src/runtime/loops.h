// The host's part in the loops that lowering does not unroll.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/point.h"

namespace pumice::ops {
struct Loop;
struct Script;
}  // namespace pumice::ops

namespace pumice::runtime {

/// Serves one run. Between two trips it forgets whatever would make the next one look different
/// from the last, so that the same Program runs both.
class LoopDriver {
 public:
  /// If `is_exact`, no size becomes a variable.
  LoopDriver(const ops::Script& script, bool is_exact) : script_(script), is_exact_(is_exact) {}

  /// Does nothing unless `point` is at the head of a loop. Throws InputError if the run has made
  /// too many trips.
  void visit(ops::Point& point, Sizes& sizes);

 private:
  void generalize(const ops::Loop& loop, ops::Point& point, Sizes& sizes);
  void gather_piles(const ops::Loop& loop, bool has_ended, ops::Point& point, Sizes& sizes);

  const ops::Script& script_;
  bool is_exact_;
  int64_t trips_ = 0;
  /// Of the carried tensors when their loop last began a trip, by name and place in a sequence.
  std::map<std::pair<std::string, size_t>, Syms> shapes_;
  std::map<std::string, std::vector<Array>> piles_;
};

}  // namespace pumice::runtime
