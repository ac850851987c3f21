// The way from a public Graph to its model, and back.
#pragma once

#include "ops/model.h"
#include "pumice/graph.h"

namespace pumice {

struct GraphAccess {
  static Graph wrap(ops::Model model) {
    return Graph(std::make_shared<const ops::Model>(std::move(model)));
  }
  static const std::shared_ptr<const ops::Model>& model(const Graph& graph) { return graph.model_; }
};

}  // namespace pumice
