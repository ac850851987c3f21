#include "criterion.h"

#include <cmath>
#include <cstring>

#include "disk.h"
#include "elements.h"
#include "json.h"
#include "pumice/compare.h"

namespace pumice::cli {
namespace {

Case parse_case(const Json& json) {
  const std::string precision = json.value("precision", "fp32");
  if (precision != "fp32" && precision != "fp16") {
    fail("its precision is '{}', not fp32 or fp16", precision);
  }
  Case result = {precision == "fp16" ? Precision::fp16 : Precision::model};
  if (json.contains("rtol") || json.contains("atol")) {
    result.bounds = {json.value("rtol", 0.0), json.value("atol", 0.0)};
  }
  return result;
}

bool elements_agree(const Array& got, const Array& expected, int64_t index,
                    const std::optional<ElementBounds>& bounds) {
  if (!is_float(got.dtype())) {
    // As bytes, since a double cannot hold every int64.
    const size_t width = size_of(got.dtype());
    return std::memcmp(got.data() + (index * width), expected.data() + (index * width), width) == 0;
  }
  const double a = element(got, index);
  const double b = element(expected, index);
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return !bounds || std::abs(a - b) <= bounds->atol + (bounds->rtol * std::abs(b));
}

std::string find_problem(const Array& got, const Array& expected, double error,
                         const Criterion& criterion) {
  if (got.dtype() != expected.dtype() || got.shape() != expected.shape()) {
    return fmt::format("it is {}, not {}", describe_type(got.dtype(), got.shape()),
                       describe_type(expected.dtype(), expected.shape()));
  }
  for (int64_t i = 0; i < got.size(); ++i) {
    if (elements_agree(got, expected, i, criterion.bounds)) continue;
    return fmt::format("element {} is {:.9g}, not {:.9g}", i, element(got, i),
                       element(expected, i));
  }
  if (criterion.bounds || error <= criterion.tolerance) return "";
  return fmt::format("its relative L2 error is {:.2e}, above {:g}", error, criterion.tolerance);
}

}  // namespace

Case load_case(const std::filesystem::path& model) {
  const std::filesystem::path path = model.parent_path() / "case.json";
  if (!std::filesystem::exists(path)) return {};
  const std::string text = read_file(path);
  try {
    return parse_case(Json::parse(text));
  } catch (const std::exception& error) {
    fail("cannot use {}: {}", path.string(), error.what());
  }
}

Verdict judge(const Array& got, const Array& expected, const Criterion& criterion) {
  const double error = relative_error(got, expected);
  return {error, find_problem(got, expected, error, criterion)};
}

}  // namespace pumice::cli
