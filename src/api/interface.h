// A model's inputs and outputs, with what the options make of them.
#pragma once

#include <vector>

#include "api/edge.h"
#include "ops/model.h"
#include "pumice/options.h"
#include "runtime/call.h"

namespace pumice {

struct Interface {
  /// Throws InputError or LayoutError for `dims`, `layouts` or `state` that do not fit the model.
  Interface(const ops::Model& model, const Options& options);

  /// Places among `inputs` and `outputs`. Throw InputError for an unknown name.
  size_t find_input(const std::string& name) const;
  size_t find_output(const std::string& name) const;
  bool is_state_input(size_t place) const;
  bool is_state_output(size_t place) const;

  /// A run on arrays of these shapes, in the model's axes, with no data.
  runtime::Call example(const std::vector<Shape>& shapes) const;

  /// The model's inputs, with `dims` filled in.
  std::vector<Port> ports;
  std::vector<runtime::Link> links;
  /// One for each of `ports`, and then for each initializer that a run may override.
  std::vector<Edge> inputs;
  std::vector<Edge> outputs;
  /// What a Session shows.
  std::vector<Port> shown_inputs;
  std::vector<Port> shown_outputs;
};

}  // namespace pumice
