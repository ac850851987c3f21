// Where a run stands between two segments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sym.h"
#include "pumice/array.h"

namespace pumice::ops {

/// What a name in a model stands for. An optional is its element, or `nothing`.
enum class Form : uint8_t { tensor, sequence, nothing };

/// A tensor that one segment hands to the next, with all that lowering knew of it.
struct Carried {
  enum class Kind : uint8_t {
    data,      ///< Differs from run to run.
    constant,  ///< Always `array`.
    sizes,     ///< Always `elements`.
  };

  Kind kind = Kind::data;
  DType dtype = DType::f32;
  Syms shape;
  Array array;  ///< Of a constant; during a run, of data too.
  Syms elements;
  /// Of data: its place among the inputs, followed by the outputs, of the segment that hands it on.
  size_t source = 0;
};

struct Point {
  struct Value {
    std::string name;
    Form form = Form::tensor;
    std::vector<Carried> tensors;
  };

  /// The next instruction of the Script.
  size_t position = 0;
  /// Whatever is still to be read.
  std::vector<Value> values;

  /// The arrays of its data, in order: the inputs of the segment that starts here.
  std::vector<Array> data() const;
  /// The size variables that it mentions.
  Syms variables() const;
  /// Of all but its data's arrays and sources. Large constants count by their address.
  Fingerprint fingerprint() const;
};

}  // namespace pumice::ops
