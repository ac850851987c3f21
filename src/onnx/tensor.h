// ONNX's TensorProto.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/mapped_file.h"
#include "onnx/wire.h"
#include "pumice/files.h"

namespace pumice::onnx {

/// Reads the tensors of one file. Raw and external data are not copied: the arrays refer to it and
/// keep it alive.
class TensorReader {
 public:
  /// `owner` keeps the file's bytes alive. External data is looked for in `folder`.
  TensorReader(std::shared_ptr<const void> owner, std::optional<std::filesystem::path> folder)
      : owner_(std::move(owner)), folder_(std::move(folder)) {}

  NamedArray read(Bytes message);

 private:
  SharedBytes external_data(const std::map<std::string, std::string>& entries, size_t needed);

  std::shared_ptr<const void> owner_;
  std::optional<std::filesystem::path> folder_;
  std::map<std::string, SharedBytes> external_files_;
};

}  // namespace pumice::onnx
