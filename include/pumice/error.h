// The errors that pumice throws. Each message names its cause.
#pragma once

#include <stdexcept>

#pragma GCC visibility push(default)
namespace pumice {

/// The base of every error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The model is damaged, or breaks ONNX's rules.
class ModelError : public Error {
 public:
  using Error::Error;
};

/// The model is valid, but pumice or this device cannot run it.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// A layout does not fit its tensor.
class LayoutError : public Error {
 public:
  using Error::Error;
};

/// An input or an option is wrong. The Session stays usable.
class InputError : public Error {
 public:
  using Error::Error;
};

/// There is no device, or it failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The model or its tensors do not fit in memory.
class OutOfMemoryError : public Error {
 public:
  using Error::Error;
};

}  // namespace pumice
#pragma GCC visibility pop
