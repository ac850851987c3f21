// The types of an operator's results, before there are any inputs. They come from the operator's
// own lowering, so the builder has no shape rules to keep in step with it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/graph/known.h"
#include "ops/lower.h"

namespace pumice::drafting {

class Inference {
 public:
  /// A size of which nothing is known.
  Sym unknown();

  /// Throws what lowering does, unless some sizes of the named dimensions avoid it.
  std::vector<Known> results_of(const ops::Operation& operation, const std::vector<Known>& inputs);

  /// The first segment of a whole model, at sizes that suit it; it throws if none do. Unset if that
  /// takes the inputs' contents.
  std::optional<ops::Lowered> lower(const ops::Model& model) const;

 private:
  void forget_sizes(std::vector<Known>& results);
  void keep_what_holds_at(const Sizes& sizes, const std::vector<Known>& seen,
                          std::vector<Known>& results);

  /// The sizes that operators have been found to ask for.
  Sizes sizes_;
  int64_t unknowns_ = 0;
};

/// With a variable for each size that is not fixed. Throws InputError for a negative one.
Syms shape_of(const Port& input);

/// A number, a name, a formula of names, or nothing if it holds an unknown.
Dimension dimension_of(const Sym& extent);

}  // namespace pumice::drafting
