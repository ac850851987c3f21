#include "data_sets.h"

#include <algorithm>
#include <map>

#include "pumice/files.h"
#include "text.h"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

/// What `folder` holds with a name made of `prefix`, a number and `extension`, in order.
std::vector<fs::path> numbered(const fs::path& folder, std::string_view prefix,
                               std::string_view extension) {
  std::multimap<uint64_t, fs::path> found;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    const std::string stem = path.stem().string();
    if (!stem.starts_with(prefix) || path.extension() != extension) continue;
    if (const auto number = parse_number<uint64_t>(stem.substr(prefix.size()))) {
      found.emplace(*number, path);
    }
  }
  std::vector<fs::path> paths;
  for (const auto& [number, path] : found) paths.push_back(path);
  return paths;
}

std::vector<Array> load_tensors(const fs::path& data_set, const std::string& kind,
                                const std::vector<Port>& ports) {
  std::vector<Array> by_number;
  std::map<std::string, Array> by_name;
  for (const fs::path& file : numbered(data_set, kind + "_", ".pb")) {
    const NamedArray tensor = load_onnx_tensor(file);
    by_number.push_back(tensor.array);
    by_name[tensor.name] = tensor.array;
  }
  if (by_number.size() != ports.size()) {
    fail("{} holds {} {}_K.pb files, but the model needs {}", data_set.string(), by_number.size(),
         kind, ports.size());
  }
  std::vector<Array> arrays;
  for (const Port& port : ports) {
    if (!by_name.contains(port.name)) return by_number;
    arrays.push_back(by_name.at(port.name));
  }
  return arrays;
}

}  // namespace

std::vector<fs::path> find_data_sets(const fs::path& model) {
  return numbered(model.has_parent_path() ? model.parent_path() : ".", "test_data_set_", "");
}

Feeds load_inputs(const fs::path& data_set, const std::vector<Port>& ports) {
  const std::vector<Array> arrays = load_tensors(data_set, "input", ports);
  Feeds feeds;
  for (size_t i = 0; i < ports.size(); ++i) feeds[ports[i].name] = arrays[i];
  return feeds;
}

std::vector<Array> load_outputs(const fs::path& data_set, const std::vector<Port>& ports) {
  return load_tensors(data_set, "output", ports);
}

}  // namespace pumice::cli
