#include "onnx/wiring.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

#include "base/error.h"

namespace pumice::onnx {

void check_and_sort(ops::Model& model) {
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
    require(producers.contains(output.name), "nothing defines the output '{}'", output.name);
  }

  std::vector<int> waits_for(nodes.size());
  std::vector<std::vector<int>> consumers(nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;  // keeps a valid order as it is
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const std::string& name : nodes[node].inputs) {
      if (name.empty()) continue;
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
