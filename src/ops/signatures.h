// What each operator takes. The graph builder checks calls by these, and gives plain numbers their
// types. A file's nodes come with types, and may have attributes of older opsets.
//
// Inputs and attributes are written as lists of words, such as "data axes:i". A word is a name in
// ONNX, then a colon and the letter of its kind below. An input with no letter is of the kind
// `own`, and "..." repeats the one before it.
#pragma once

#include <string_view>
#include <vector>

namespace pumice::ops {

struct Signature {
  /// What a plain number becomes as this input.
  enum class Input : char {
    alike = 'T',  ///< The type of the other such inputs.
    int64 = 'i',
    float32 = 'f',
    boolean = 'b',
    own = '.',  ///< As it was written, but float32 for float64.
  };

  enum class Attribute : char {
    integer = 'i',
    real = 'f',
    text = 's',
    integers = 'I',
    reals = 'F',
    texts = 'S',
    dtype = 'd',  ///< An integer, which may be given as the type's name.
    tensor = 't',
    graph = 'g',
  };

  template <class Kind>
  struct Parameter {
    std::string_view name;
    Kind kind;
  };

  std::vector<Parameter<Input>> inputs;
  /// Whether the last input may be repeated.
  bool is_variadic = false;
  std::vector<Parameter<Attribute>> attributes;
  /// The outputs that are not optional.
  size_t outputs = 1;
};

/// Null for an operator that only files can hold.
const Signature* find_signature(std::string_view type);
/// Of the operator's newest form. Throws UnsupportedError if pumice has no such operator.
const Signature& signature_of(std::string_view type);

}  // namespace pumice::ops
