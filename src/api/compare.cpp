#include "pumice/compare.h"

#include <cmath>
#include <limits>
#include <set>

#include "api/graph_access.h"
#include "api/interface.h"
#include "base/lists.h"
#include "base/scalar.h"

namespace pumice {
namespace {

/// The results of every node but the constants, in order.
std::vector<Difference> results_of(const ops::Model& model) {
  std::vector<Difference> results;
  for (const ops::Operation& operation : model.operations) {
    for (const std::string& output : operation.outputs) {
      if (!output.empty() && operation.type != "Constant")
        results.push_back({operation.name, output});
    }
  }
  return results;
}

/// Each name is an output once, since state and layouts find their outputs by name.
Graph with_outputs(ops::Model model, const std::vector<std::string>& names) {
  model.is_probed = true;
  std::set<std::string> present;
  for (const Port& port : model.outputs) present.insert(port.name);
  for (const std::string& name : names) {
    if (present.insert(name).second) model.outputs.push_back({name});
  }
  return GraphAccess::wrap(std::move(model));
}

/// With no patterns in its state, which might match the outputs that are added too.
Options with_named_state(const ops::Model& model, Options options) {
  const Interface interface(model, options);
  options.state.clear();
  for (const runtime::Link& link : interface.links)
    options.state.emplace(model.outputs[link.output].name, model.inputs[link.input].name);
  return options;
}

/// Only the options that decide what the model computes.
Options for_reference(const Options& options) {
  return {.device = "cpu",
          .keep_fp32 = options.keep_fp32,
          .dims = options.dims,
          .layouts = options.layouts,
          .weights = options.weights,
          .state = options.state,
          .seed = options.seed};
}

}  // namespace

double relative_error(const Array& got, const Array& expected) {
  constexpr double different = std::numeric_limits<double>::infinity();
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) return different;
  long double error = 0;
  long double size = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    const Scalar a = read_element(got, i);
    const Scalar b = read_element(expected, i);
    if (!is_float(got.dtype())) {
      if (a.integer() != b.integer()) return different;
    } else if (std::isfinite(a.real()) && std::isfinite(b.real())) {
      const long double gap = a.real() - b.real();
      error += gap * gap;
      size += static_cast<long double>(b.real()) * b.real();
    } else if (a.real() != b.real() && !(std::isnan(a.real()) && std::isnan(b.real()))) {
      return different;
    }
  }
  return static_cast<double>(std::sqrt(size > 0 ? error / size : error));
}

std::optional<Difference> first_difference(const Graph& graph, const Options& options,
                                           const Feeds& feeds, double tolerance) {
  const std::shared_ptr<const ops::Model> model = GraphAccess::model(graph);
  std::vector<Difference> candidates = results_of(*model);
  const Fetch fetch = {map_each(candidates, [](const Difference& one) { return one.output; })};
  const Graph probed = with_outputs(*model, fetch.outputs);
  const Options named = with_named_state(*model, options);
  const Inputs inputs(feeds.begin(), feeds.end());
  const std::vector<Data> got = Session(probed, named).run(inputs, fetch);
  const std::vector<Data> expected = Session(probed, for_reference(named)).run(inputs, fetch);
  for (size_t i = 0; i < candidates.size(); ++i) {
    candidates[i].error = relative_error(std::get<Array>(got[i]), std::get<Array>(expected[i]));
    if (candidates[i].error > tolerance) return candidates[i];
  }
  return std::nullopt;
}

}  // namespace pumice
