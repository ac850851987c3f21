// Looking back through a load at the kernel that stored the element.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace pumice::passes {

/// Turns the expressions of a producer into those of a consumer, at the point where the producer
/// stores what the consumer loads.
class Located {
 public:
  /// Gives nothing unless the store's index is made of the producer's own variables.
  static std::optional<Located> find(const ir::Node& producer, const ir::Store& store,
                                     const ir::Expr& load);

  /// The same where the store's index is any reshape or transpose of the producer's axes, into
  /// `shape`, and `index` may come from data.
  static std::optional<Located> through_views(const ir::Node& producer, const ir::Store& store,
                                              const Syms& shape, const ir::Exprs& index);

  /// Also replaces a variable that the store does not use.
  void bind(const Sym& variable, const ir::Expr& value);
  ir::Expr operator()(const ir::Expr& expr) const;

  /// Whether the consumer's `axis` walks exactly one row of the producer, which is a reduction.
  bool walks_row(const ir::Node& producer, const ir::Axis& axis) const;

 private:
  Syms variables_;
  ir::Exprs values_;
};

}  // namespace pumice::passes
