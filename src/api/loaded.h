// A model on a device: what a Session shares with its clones.
#pragma once

#include <optional>

#include "api/interface.h"
#include "pumice/graph.h"
#include "runtime/engine.h"
#include "runtime/keep_warm.h"
#include "runtime/state.h"

namespace pumice {

struct Loaded {
  /// A model of fixed shapes is compiled here, as far as that can be done without data.
  Loaded(const Graph& graph, const Options& options);

  /// Compiles for inputs of these shapes. Says whether that could be done without data.
  bool warm_up(const std::vector<std::vector<Shape>>& examples, bool was_asked);
  /// Joins `kept` to the call, and leaves it to the caller to advance that.
  std::vector<runtime::Operand> run(runtime::Call& call, runtime::State& kept);

  std::shared_ptr<const ops::Model> model;
  Interface interface;
  bool is_fp16;
  /// Unset for the reference.
  std::optional<runtime::OpenDevice> device;
  DeviceInfo device_info;
  runtime::StateSettings state;

  /// Of what follows. A turn at this is the last that a thread takes.
  runtime::Usage usage;
  runtime::Engine engine;
  std::optional<runtime::KeepWarm> keep_warm;
  bool has_run = false;
};

}  // namespace pumice
