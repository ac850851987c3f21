// The host's part in the loops that lowering does not unroll.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ops/point.h"
#include "runtime/operand.h"

namespace pumice::ops {
struct Loop;
struct Script;
}  // namespace pumice::ops

namespace pumice::runtime {

/// Whether the data at `source` goes onto a loop's pile at `point`. The host keeps those.
bool is_piled(const ops::Script& script, const ops::Point& point, size_t source);

/// Serves one run. Between two trips it forgets whatever would make the next one look different
/// from the last, so that the same Program runs both.
class LoopDriver {
 public:
  /// If `is_exact`, no size becomes a variable.
  LoopDriver(const ops::Script& script, bool is_exact) : script_(script), is_exact_(is_exact) {}

  /// Does nothing unless `point` is at the head of a loop. Its tensors' sources are places in
  /// `data`, to which it may add. Throws InputError if the run has made too many trips.
  void visit(ops::Point& point, std::vector<Operand>& data, Sizes& sizes);

 private:
  void generalize(const ops::Loop& loop, ops::Point& point, std::span<const Operand> data,
                  Sizes& sizes);
  void gather_piles(const ops::Loop& loop, bool has_ended, ops::Point& point,
                    std::vector<Operand>& data, Sizes& sizes);

  const ops::Script& script_;
  bool is_exact_;
  int64_t trips_ = 0;
  /// Of the carried tensors when their loop last began a trip, by name and place in a sequence.
  std::map<std::pair<std::string, size_t>, Syms> shapes_;
  std::map<std::string, std::vector<Array>> piles_;
};

}  // namespace pumice::runtime
