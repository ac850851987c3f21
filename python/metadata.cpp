// What a file says about its model, under ONNX Runtime's names.
#include "pumice/metadata.h"

#include "core.h"

namespace pumice {
namespace {

nb::dict as_dict(const Metadata& metadata) {
  nb::dict properties;
  for (const auto& [key, value] : metadata.properties) properties[text(key)] = text(value);
  nb::dict result;
  result["producer_name"] = text(metadata.producer_name);
  result["domain"] = text(metadata.domain);
  result["description"] = text(metadata.description);
  result["version"] = metadata.version;
  result["graph_name"] = text(metadata.graph_name);
  result["graph_description"] = text(metadata.graph_description);
  result["custom_metadata_map"] = properties;
  return result;
}

}  // namespace

void bind_metadata(nb::module_& module) {
  module.def("load_metadata",
             [](const std::filesystem::path& path) { return as_dict(load_metadata(path)); });
  module.def("parse_metadata", [](const Bytes& bytes) {
    return as_dict(parse_metadata(std::as_bytes(std::span(bytes.data(), bytes.size()))));
  });
}

}  // namespace pumice
