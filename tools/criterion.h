// What `check` counts as the same result.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "pumice/array.h"
#include "pumice/options.h"

namespace pumice::cli {

/// Each float must satisfy |got - expected| <= atol + rtol * |expected|.
struct ElementBounds {
  double rtol = 0;
  double atol = 0;
};

/// The case.json beside a model.
struct Case {
  Precision precision = Precision::model;
  std::optional<ElementBounds> bounds;
};

/// The defaults if there is none.
Case load_case(const std::filesystem::path& model);

/// Shapes, types, integers, bools, infinities and NaNs must always be the same.
struct Criterion {
  /// Of the relative L2 error.
  double tolerance = 0;
  /// If set, these decide instead.
  std::optional<ElementBounds> bounds;
};

struct Verdict {
  /// The relative L2 error.
  double error = 0;
  /// How they differ. Empty if they pass.
  std::string problem;
};

Verdict judge(const Array& got, const Array& expected, const Criterion& criterion);

}  // namespace pumice::cli
