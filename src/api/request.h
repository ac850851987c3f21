// One run, from what the caller gives and asks for to the runtime's terms, and back.
#pragma once

#include <map>

#include "api/loaded.h"
#include "pumice/session.h"

namespace pumice {

class Request {
 public:
  /// Checks the names and the arrays, and takes a place in line behind the earlier uses of
  /// `session` and of the tensors. `loaded` must outlive it.
  Request(const Loaded& loaded, runtime::Usage& session, const Inputs& inputs, const Fetch& fetch);

  /// Waits for that turn, and checks the tensors. The call's state is left open.
  runtime::Call begin();
  /// What was asked for, from the outputs of that call.
  std::vector<Data> finish(const std::vector<runtime::Operand>& outputs);
  bool has_targets() const { return !targets_.empty(); }
  /// Only gives the tensors of `into` their shapes.
  void resize_targets();

 private:
  /// A caller's tensor, and what it was when last looked at. That keeps its memory alive, should
  /// another thread reallocate it. For one of `into`, it ends as what the tensor is to become.
  struct Given {
    Tensor tensor;
    TensorData data;
  };

  void add_inputs(const Inputs& inputs);
  void add_outputs(const Fetch& fetch);
  void take_turn(runtime::Usage& session);
  bool is_local(const TensorData& tensor, const Edge& edge) const;
  runtime::Order order_for(size_t output);
  runtime::Order order_into(const Edge& edge, Given& target) const;

  const Loaded& loaded_;
  const Interface& interface_;
  // By their places in the interface.
  std::map<size_t, runtime::Operand> arrays_;
  std::map<size_t, Given> tensors_;
  std::vector<size_t> wanted_;
  std::map<size_t, Given> targets_;
  std::optional<runtime::Turn> turn_;
};

}  // namespace pumice
