#include "onnx/wiring.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/error.h"

namespace pumice::onnx {
namespace {

/// What a sorted graph reads from the graphs around it.
std::set<std::string> captures_of(const ops::Model& graph) {
  std::set<std::string> names;
  for (const Port& output : graph.outputs) names.insert(output.name);
  for (auto node = graph.operations.rbegin(); node != graph.operations.rend(); ++node) {
    for (const std::string& name : node->outputs) names.erase(name);
    for (const std::string& name : names_read_by(*node)) names.insert(name);
  }
  for (const Port& input : graph.inputs) names.erase(input.name);
  for (const auto& [name, array] : graph.initializers) names.erase(name);
  return names;
}

}  // namespace

std::vector<std::string> names_read_by(const ops::Operation& node) {
  std::vector<std::string> names = node.inputs;
  for (const ops::Model* body : bodies_of(node)) {
    for (const std::string& name : captures_of(*body)) names.push_back(name);
  }
  return names;
}

void rename_values(ops::Model& model,
                   const std::function<std::string(const std::string&)>& change) {
  for (Port& input : model.inputs) input.name = change(input.name);
  for (Port& output : model.outputs) output.name = change(output.name);
  for (const auto& [name, array] : std::exchange(model.initializers, {})) {
    model.initializers.emplace(change(name), array);
  }
  for (ops::Operation& node : model.operations) {
    for (std::string& name : node.inputs) name = change(name);
    for (std::string& name : node.outputs) name = change(name);
    for (auto& [name, attribute] : node.attributes) {
      auto* body = std::get_if<std::shared_ptr<const ops::Model>>(&attribute);
      if (body == nullptr) continue;
      ops::Model renamed = **body;
      rename_values(renamed, change);
      *body = std::make_shared<const ops::Model>(std::move(renamed));
    }
  }
}

void check_and_sort(ops::Model& model, bool is_nested) {
  constexpr int given = -1;
  std::unordered_map<std::string, int> producers;
  const auto define = [&](const std::string& name, int producer) {
    require(producers.emplace(name, producer).second, "'{}' is defined more than once", name);
  };
  for (const Port& input : model.inputs) define(input.name, given);
  for (const auto& [name, array] : model.initializers) define(name, given);
  std::vector<ops::Operation>& nodes = model.operations;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const std::string& name : nodes[node].outputs) {
      if (!name.empty()) define(name, node);
    }
  }
  for (const Port& output : model.outputs) {
    require(!output.name.empty() && (is_nested || producers.contains(output.name)),
            "nothing defines the output '{}'", output.name);
  }

  std::vector<int> waits_for(nodes.size());
  std::vector<std::vector<int>> consumers(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;  // keeps a valid order as it is
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const std::string& name : names_read_by(nodes[node])) {
      if (name.empty() || (is_nested && !producers.contains(name))) continue;
      require(producers.contains(name), "node '{}' reads '{}', which nothing defines",
              nodes[node].name, name);
      if (producers[name] == given) continue;
      consumers[producers[name]].push_back(node);
      ++waits_for[node];
    }
    if (waits_for[node] == 0) ready.push(node);
  }

  std::vector<ops::Operation> sorted;
  while (!ready.empty()) {
    const int node = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[node]));
    for (const int consumer : consumers[node]) {
      if (--waits_for[consumer] == 0) ready.push(consumer);
    }
  }
  const auto stuck = std::ranges::find_if(waits_for, [](int count) { return count > 0; });
  if (stuck != waits_for.end()) {
    fail<ModelError>("the graph has a cycle, at or before node '{}'",
                     nodes[stuck - waits_for.begin()].name);
  }
  nodes = std::move(sorted);
}

}  // namespace pumice::onnx
