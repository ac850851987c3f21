// The numbers are those of ModelProto, GraphProto and StringStringEntryProto in onnx.proto.
#include "pumice/metadata.h"

#include "base/mapped_file.h"
#include "onnx/wire.h"

namespace pumice {
namespace {

/// Empty if the message has no such field.
std::string text_field(onnx::Bytes bytes, uint64_t number) {
  std::string text;
  for (onnx::Message message(bytes); const auto field = message.next();) {
    if (field->number() == number) text = field->text();
  }
  return text;
}

}  // namespace

Metadata parse_metadata(std::span<const std::byte> bytes) {
  Metadata metadata;
  for (onnx::Message message(bytes); const auto field = message.next();) {
    switch (field->number()) {
      case 2: metadata.producer_name = field->text(); break;
      case 4: metadata.domain = field->text(); break;
      case 5: metadata.version = field->integer(); break;
      case 6: metadata.description = field->text(); break;
      case 7:
        metadata.graph_name = text_field(field->bytes(), 2);
        metadata.graph_description = text_field(field->bytes(), 10);
        break;
      case 14:
        metadata.properties[text_field(field->bytes(), 1)] = text_field(field->bytes(), 2);
        break;
      default: break;
    }
  }
  return metadata;
}

Metadata load_metadata(const std::filesystem::path& path) {
  return parse_metadata(map_file(path).bytes);
}

}  // namespace pumice
