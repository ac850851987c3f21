#include "input_files.h"

#include <algorithm>
#include <filesystem>

#include "disk.h"
#include "npy.h"
#include "npz.h"
#include "pumice/files.h"
#include "spelling.h"
#include "text.h"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

struct InputFile {
  /// Empty if the entry gives none.
  std::string name;
  fs::path path;

  bool has_extension(std::initializer_list<std::string_view> extensions) const {
    return std::ranges::count(extensions, lowercase(path.extension().string())) > 0;
  }
};

InputFile parse_entry(const std::string& text, const std::vector<Port>& ports) {
  // Both a name and a path may hold '=', so the longest of the model's names decides.
  size_t equals = 0;
  for (const Port& port : ports) {
    if (text.starts_with(port.name + "=")) equals = std::max(equals, port.name.size());
  }
  if (equals == 0) {
    equals = text.find('=');
    if (equals == std::string::npos || fs::exists(text)) return {"", text};
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// An archive's arrays go by their own names, unless it holds one and that can only be meant.
std::vector<NamedArray> load_archive(const InputFile& file, const std::vector<Port>& ports) {
  std::vector<NamedArray> arrays = load_npz(file.path);
  if (arrays.size() == 1 && (!file.name.empty() || ports.size() == 1)) {
    return {{file.name.empty() ? ports[0].name : file.name, arrays[0].array}};
  }
  if (file.name.empty()) return arrays;
  const auto found = std::ranges::find(arrays, file.name, &NamedArray::name);
  if (found == arrays.end()) fail("{} has no array '{}'", file.path.string(), file.name);
  return {*found};
}

[[noreturn]] void refuse_name(const std::string& name, const std::string& meant) {
  fail("the model has no input '{}'; did you mean '{}'?", name, meant);
}

std::vector<std::string> names_not_in(const Feeds& feeds, const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (!feeds.contains(port.name)) names.push_back(port.name);
  }
  return names;
}

/// A picture takes its shape and type from the model.
const Port& port_for_picture(const std::string& name, const std::vector<Port>& ports) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return *found;
  const std::vector<std::string> names = names_not_in({}, ports);
  if (const auto meant = closest(name, names)) refuse_name(name, *meant);
  fail("the model has no input '{}'; its inputs are {}", name, abridge(names));
}

std::vector<NamedArray> load(const InputFile& file, const std::vector<Port>& ports,
                             const PictureOptions& picture) {
  if (file.has_extension({".npz"})) return load_archive(file, ports);
  if (file.name.empty() && ports.size() != 1) {
    fail("the model has {} inputs, so write -i NAME={}", ports.size(), file.path.string());
  }
  const std::string& name = file.name.empty() ? ports[0].name : file.name;
  if (file.has_extension({".png", ".jpg", ".jpeg"})) {
    return {{name, load_picture(file.path, port_for_picture(name, ports), picture)}};
  }
  if (file.has_extension({".pb"})) return {{name, load_onnx_tensor(file.path).array}};
  return {{name, load_npy(file.path)}};
}

}  // namespace

Feeds load_input_files(const std::vector<std::string>& entries, const std::vector<Port>& ports,
                       const PictureOptions& picture) {
  Feeds feeds;
  for (const std::string& entry : entries) {
    for (const auto& [name, array] : load(parse_entry(entry, ports), ports, picture)) {
      if (!feeds.emplace(name, array).second) fail("input '{}' is given twice", name);
    }
  }
  // A name that is no input's may be a weight's, so it counts as a slip only if one is left over.
  const std::vector<std::string> missing = names_not_in(feeds, ports);
  for (const auto& [name, array] : feeds) {
    if (std::ranges::count(ports, name, &Port::name) > 0) continue;
    if (const auto meant = closest(name, missing)) refuse_name(name, *meant);
  }
  return feeds;
}

}  // namespace pumice::cli
