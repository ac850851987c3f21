#include "api/request.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/transfers.h"

namespace pumice {

using runtime::Order;

Request::Request(const Loaded& loaded, runtime::Usage& session, const Inputs& inputs,
                 const Fetch& fetch)
    : loaded_(loaded), interface_(loaded.interface) {
  add_inputs(inputs);
  add_outputs(fetch);
  take_turn(session);
}

void Request::add_inputs(const Inputs& inputs) {
  for (const auto& [name, data] : inputs) interface_.find_input(name);
  for (const Port& port : interface_.shown_inputs) {
    if (!inputs.contains(port.name))
      fail<InputError>("input '{}' is missing; it must be {}", port.name, ops::describe(port));
  }
  for (const auto& [name, data] : inputs) {
    const size_t place = interface_.find_input(name);
    if (const auto* array = std::get_if<Array>(&data)) {
      arrays_.emplace(place, interface_.inputs[place].input(*array));
    } else {
      const auto& tensor = std::get<Tensor>(data);
      tensors_.emplace(place, Given{tensor, TensorAccess::get(tensor)});
    }
  }
}

void Request::add_outputs(const Fetch& fetch) {
  for (const std::string& name : fetch.outputs) wanted_.push_back(interface_.find_output(name));
  for (size_t i = 0; i < interface_.outputs.size() && fetch.outputs.empty(); ++i) {
    if (!interface_.is_state_output(i)) wanted_.push_back(i);
  }
  for (const auto& [name, tensor] : fetch.into) {
    const size_t place = interface_.find_output(name);
    require<InputError>(!interface_.is_state_output(place),
                        "output '{}' is state, so it cannot go into a tensor", name);
    targets_.emplace(place, Given{tensor, TensorAccess::get(tensor)});
  }
}

void Request::take_turn(runtime::Usage& session) {
  std::vector<runtime::Usage*> reads;
  std::vector<runtime::Usage*> writes = {&session};
  std::vector<const runtime::Backing*> used;
  for (const auto& [place, input] : tensors_) {
    used.push_back(input.data.backing.get());
    // A run may have to copy it to the host, which changes an image's layout for a while.
    (input.data.storage == Storage::buffer ? reads : writes)
        .push_back(&input.data.backing->usage());
  }
  for (const auto& [place, target] : targets_) {
    require<InputError>(!contains(used, target.data.backing.get()),
                        "the tensor for output '{}' shares its memory with another of this run",
                        interface_.outputs[place].port().name);
    used.push_back(target.data.backing.get());
    writes.push_back(&target.data.backing->usage());
  }
  turn_.emplace(reads, writes);
}

/// With and without validation, one GPU is two devices. A tensor then crosses through the host.
bool Request::is_local(const TensorData& tensor, const Edge& edge) const {
  const std::optional<runtime::OpenDevice>& own = loaded_.device;
  const std::optional<runtime::OpenDevice>& its = tensor.backing->device();
  require<InputError>(id_of(its) == id_of(own),
                      "the tensor for '{}' is on {}, but the Session is on {}", edge.port().name,
                      id_of(its), id_of(own));
  return !own || !its || own->device == its->device;
}

Order Request::order_into(const Edge& edge, Given& target) const {
  target.data = TensorAccess::get(target.tensor);
  const auto fit = [this, &edge, &target](const runtime::Operand& result, bool /*is_appended*/) {
    const bool rounds = target.data.dtype == DType::f16 && result.dtype == DType::f32;
    require<InputError>(
        !rounds || loaded_.is_fp16,
        "output '{}' is float32, so a float16 tensor takes it only with precision fp16",
        edge.port().name);
    target.data = edge.fitted(target.data, result.shape);
    return is_local(target.data, edge)
               ? target.data.backing
               : std::make_shared<runtime::Backing>(loaded_.device, result.tenant());
  };
  return {Order::Route::device, edge.encoding_of(target.data), fit};
}

Order Request::order_for(size_t output) {
  const Edge& edge = interface_.outputs[output];
  if (targets_.contains(output)) return order_into(edge, targets_.at(output));
  if (!contains(wanted_, output)) return {Order::Route::nowhere, edge.host_encoding()};
  return tensors_.empty() ? Order{Order::Route::host, edge.host_encoding()}
                          : Order{Order::Route::device, edge.device_encoding()};
}

runtime::Call Request::begin() {
  turn_.value().wait();
  std::map<size_t, runtime::Operand> given = std::move(arrays_);
  for (const auto& [place, input] : tensors_) {
    const TensorData data = TensorAccess::get(input.tensor);
    const Edge& edge = interface_.inputs[place];
    const runtime::Operand operand = edge.input(data);
    given.emplace(place, is_local(data, edge) ? operand : runtime::Operand::of(operand.to_array()));
  }
  runtime::Call call = {.inputs = std::vector<runtime::Operand>(interface_.ports.size())};
  for (auto& [place, operand] : given) {
    if (place < interface_.ports.size()) {
      call.inputs[place] = std::move(operand);
      continue;
    }
    call.inputs.push_back(std::move(operand));
    call.overridden.push_back(interface_.inputs[place].port());
  }
  call.orders.reserve(interface_.outputs.size());
  for (size_t i = 0; i < interface_.outputs.size(); ++i) call.orders.push_back(order_for(i));
  return call;
}

void Request::resize_targets() {
  for (const auto& [place, target] : targets_) TensorAccess::set(target.tensor, target.data);
}

std::vector<Data> Request::finish(const std::vector<runtime::Operand>& outputs) {
  resize_targets();
  for (const auto& [place, target] : targets_) {
    runtime::Operand local = outputs[place];
    if (std::exchange(local.backing, target.data.backing) != target.data.backing)
      local.assign(outputs[place].to_array());
  }
  return map_each(wanted_, [&](size_t place) -> Data {
    const runtime::Operand& output = outputs[place];
    if (targets_.contains(place)) return targets_.at(place).tensor;
    if (interface_.is_state_output(place)) return output.to_array();
    if (output.backing) return TensorAccess::wrap(interface_.outputs[place].output(output));
    // The reference may hand back an input or a weight itself.
    return loaded_.device ? output.host.value() : copy_of(output.host.value());
  });
}

}  // namespace pumice
