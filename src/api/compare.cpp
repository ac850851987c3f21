#include "pumice/compare.h"

#include <cmath>
#include <limits>

#include "api/graph_access.h"
#include "base/lists.h"
#include "base/scalar.h"

namespace pumice {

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
  // The model's own outputs stay, and the intermediates are added after them.
  ops::Model exposed = *GraphAccess::model(graph);
  const size_t first = exposed.outputs.size();
  exposed.is_probed = true;
  std::vector<Difference> candidates;
  for (const ops::Operation& operation : exposed.operations) {
    for (const std::string& output : operation.outputs) {
      if (output.empty() || operation.type == "Constant") continue;
      exposed.outputs.push_back({output});
      candidates.push_back({operation.name, output});
    }
  }
  const Graph probed = GraphAccess::wrap(std::move(exposed));
  const Options reference = {
      .device = "cpu", .keep_fp32 = options.keep_fp32, .weights = options.weights};
  const std::vector<Array> got = Session(probed, options).run(feeds);
  const std::vector<Array> expected = Session(probed, reference).run(feeds);
  for (size_t i = 0; i < candidates.size(); ++i) {
    candidates[i].error = relative_error(got[first + i], expected[first + i]);
    if (candidates[i].error > tolerance) return candidates[i];
  }
  return std::nullopt;
}

}  // namespace pumice
