#include "ops/script.h"

#include "base/lists.h"
#include "ops/script_writer.h"

namespace pumice::ops {

using Kind = Instruction::Kind;

bool Script::is_alive(const std::string& name, size_t position) const {
  const auto found = lifetimes.find(name);
  return found != lifetimes.end() && found->second.first <= position &&
         position <= found->second.last;
}

Script write_script(const Model& model) { return ScriptWriter().write(model); }

const Model& body_of(const Operation& node, std::string_view attribute) {
  return *Call(node, {}).attribute<std::shared_ptr<const Model>>(attribute);
}

Script ScriptWriter::write(const Model& model) && {
  script_.outputs = model.outputs;
  script_.is_probed = model.is_probed;
  for (const std::string& name : add_graph(model, {})) {
    script_.lifetimes[name].last = script_.instructions.size();
  }
  return std::move(script_);
}

Names ScriptWriter::body(const Operation& node, std::string_view attribute,
                         const Names& arguments) {
  const Model& graph = body_of(node, attribute);
  require(graph.inputs.size() == arguments.size(), "its {} has {} inputs, but must have {}",
          attribute, graph.inputs.size(), arguments.size());
  scopes_.emplace_back();
  Names results = add_graph(graph, arguments);
  scopes_.pop_back();
  return results;
}

Names ScriptWriter::add_graph(const Model& graph, const Names& arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) scopes_.back()[graph.inputs[i].name] = arguments[i];
  for (const auto& [name, array] : graph.initializers) script_.constants[define(name)] = array;
  for (const Operation& node : graph.operations) {
    try {
      add_node(node);
    } catch (const Error&) {
      rethrow_with_context(message("node '{}' ({})", node.name, node.type));
    }
  }
  return map_each(graph.outputs, [&](const Port& port) { return resolve(port.name); });
}

void ScriptWriter::add_node(Operation node) {
  for (std::string& name : node.inputs) name = resolve(name);
  for (std::string& name : node.outputs) name = define(name);
  if (lay_out_control_flow(*this, node)) return;
  // As an Optional of its input, it passes on sequences and empty optionals too.
  const bool is_identity = node.type == "Identity" && node.inputs.size() == 1;
  Lowering lowering = node.lowering;
  if (!lowering) lowering = lowering_of(is_identity ? "Optional" : qualified_type(node));
  add({Kind::compute, std::move(node), std::move(lowering)});
}

/// The model's own names stay as they are. Those of a body may be used again by the next one.
std::string ScriptWriter::define(const std::string& name) {
  if (scopes_.empty() || name.empty()) return name;
  return scopes_.back()[name] = fresh_name(name);
}

std::string ScriptWriter::resolve(const std::string& name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend() && !name.empty(); ++scope) {
    if (const auto found = scope->find(name); found != scope->end()) return found->second;
  }
  return name;
}

std::string ScriptWriter::fresh_name(std::string_view hint) {
  return message("{}\n#{}", hint, names_made_++);
}

std::string ScriptWriter::constant(const Array& array) {
  return script_.constants.emplace(fresh_name("constant"), array).first->first;
}

size_t ScriptWriter::add(Instruction instruction) {
  const size_t position = script_.instructions.size();
  const Operation& operation = script_.instructions.emplace_back(std::move(instruction)).operation;
  for (const std::string& name : operation.inputs) script_.lifetimes[name].last = position;
  for (const std::string& name : operation.outputs) {
    script_.lifetimes.try_emplace(name, Script::Lifetime{position + 1, 0});
  }
  return position;
}

size_t ScriptWriter::add(Kind kind, const Operation& node, Names inputs, Names outputs) {
  return add({kind, {node.type, node.domain, node.name, std::move(inputs), std::move(outputs)}});
}

std::string ScriptWriter::compute(const Operation& node, Lowering lowering, Names inputs,
                                  std::string output) {
  if (output.empty()) output = fresh_name(node.name);
  const size_t position = add(Kind::compute, node, std::move(inputs), {output});
  script_.instructions[position].lowering = std::move(lowering);
  return output;
}

void ScriptWriter::move(const Operation& node, Names from, Names to) {
  require(from.size() >= to.size(), "it has {} outputs, but its body gives {}", to.size(),
          from.size());
  add(Kind::move, node, std::move(from), std::move(to));
}

void ScriptWriter::branch(const Operation& node, const std::string& condition,
                          const std::function<void()>& if_true,
                          const std::function<void()>& if_false) {
  const size_t fork = add(Kind::branch, node, {condition});
  if_true();
  const size_t skip = add(Kind::jump, node, {});
  script_.instructions[fork].target = skip + 1;
  if_false();
  script_.instructions[skip].target = script_.instructions.size();
}

void ScriptWriter::repeat(const Operation& node, const Loop& loop,
                          const std::function<void()>& trip) {
  const size_t head = add(Kind::loop_head, node, concatenated(loop.carried, loop.piles));
  script_.instructions[head].target = script_.loops.size();
  script_.loops.push_back(loop);
  const size_t fork = add(Kind::branch, node, {loop.goes_on});
  trip();
  const size_t end = add(Kind::jump, node, {});
  script_.instructions[end].target = head;
  script_.instructions[fork].target = end + 1;

  // What comes from before the loop is read again by the next trip.
  for (size_t position = head; position < end; ++position) {
    for (const std::string& name : script_.instructions[position].operation.inputs) {
      Script::Lifetime& lifetime = script_.lifetimes.at(name);
      if (lifetime.first <= head) lifetime.last = end;
    }
  }
}

}  // namespace pumice::ops
