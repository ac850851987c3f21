// What an ONNX file says about its model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#pragma GCC visibility push(default)
namespace pumice {

struct Metadata {
  std::string producer_name;
  std::string domain;
  std::string description;
  int64_t version = 0;
  std::string graph_name;
  std::string graph_description;
  /// ONNX's metadata_props.
  std::map<std::string, std::string> properties;
};

/// These read no node and no weight. They throw ModelError for a damaged file.
Metadata load_metadata(const std::filesystem::path& path);
Metadata parse_metadata(std::span<const std::byte> bytes);

}  // namespace pumice
#pragma GCC visibility pop
