// What every generator writes its kernel with. A generator decides which thread visits which point;
// the writer evaluates the node's expressions there and stores its results. Fusion, layouts,
// precision and run-time sizes all happen in here, so no generator knows of them.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "ir/graph.h"
#include "kernels/accessor.h"
#include "kernels/task.h"
#include "kernels/traversal.h"
#include "kir/buffer.h"
#include "target/target.h"

namespace pumice::kernels {

/// A point, and the results of the node's reductions there.
struct Outcome {
  Point point;
  kir::Values results;
};

kir::Dialect dialect_of(const Target& target);

/// Whether the node's kernel takes the `sizes` argument.
bool reads_sizes(const ir::Graph& graph, const ir::Node& node);

/// The kernel's arguments are the node's inputs, its outputs, then `sizes` if it reads_sizes, then
/// `status` if it checks_indices: a word that it sets when one is out of range.
class Writer : public kir::Builder {
 public:
  Writer(const Task& task, kir::Launch launch);

  /// Adds what the writer itself has to, and gives the kernel.
  kir::Kernel complete();

  /// Whether all of `conditions` are nonnegative.
  kir::Value all(std::span<const Sym> conditions);

  /// `expr` at `point`. Where that does not exist, memory is safe and the result is anything.
  kir::Value evaluate(const ir::Expr& expr, const Point& point, const kir::Values& results = {});
  /// The same, with `otherwise` where the point does not exist.
  kir::Value evaluate_or(const ir::Expr& expr, const Point& point, Scalar otherwise,
                         const kir::Values& results = {});

  /// Does the stores of the node or of a stage, block sums aside, at each of `outcomes` that
  /// exists: those that happen at each point of the inner axes, or the others. Give neighbours
  /// together, so that they can share an access: see kernels/texels.h for those that must.
  void store(const ir::Node& node, std::span<const Outcome> outcomes, bool inner);
  void store(std::span<const Outcome> outcomes) { store(task_.node, outcomes, false); }
  /// Writes one element of a value, where `guard` is true and the value has such an element.
  void store_element(ir::ValueId id, const Syms& index, kir::Value element, kir::Value guard);
  /// Starts the loads that `store` will need at `point`, so that their latency can pass meanwhile.
  void prefetch(const Point& point);

  /// One of the node's inputs or outputs.
  const Accessor& tensor(ir::ValueId id) const { return tensors_.at(id); }

 private:
  class Evaluator;

  /// Faults are gathered and reported once, at the end, so that no branch comes between loads.
  void note_fault(kir::Value happened);

  const Task& task_;
  std::map<ir::ValueId, Accessor> tensors_;
  std::optional<kir::Buffer> status_;
  std::optional<kir::Variable> faulted_;
};

}  // namespace pumice::kernels
