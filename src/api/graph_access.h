// The way from a public Graph or Value to what is behind it, and back.
#pragma once

#include "ops/model.h"
#include "pumice/graph.h"

namespace pumice {

struct GraphAccess {
  static Graph wrap(ops::Model model);
  /// It never changes: a Graph that is added to while this is held goes on with a copy.
  static std::shared_ptr<const ops::Model> model(const Graph& graph);

  static drafting::Draft& draft(const Graph& graph) { return *graph.draft_; }
  static drafting::Draft& draft(const Value& value) { return *value.draft_; }
  static size_t number(const Value& value) { return value.number_; }
  static Value value(std::shared_ptr<drafting::Draft> draft, size_t number) {
    return {std::move(draft), number};
  }
};

}  // namespace pumice
