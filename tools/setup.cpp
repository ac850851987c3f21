#include "setup.h"

#include <cstdlib>
#include <utility>

#include "data_sets.h"
#include "made_up.h"
#include "npy.h"
#include "pumice/files.h"
#include "text.h"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

struct InputFile {
  std::string name;
  fs::path path;
};

InputFile parse_input(const std::string& text, const std::vector<Port>& ports) {
  // Both a name and a path may hold '=', so the longest of the model's names decides.
  size_t equals = 0;
  for (const Port& port : ports) {
    if (text.starts_with(port.name + "=")) equals = std::max(equals, port.name.size());
  }
  if (equals == 0) {
    equals = text.find('=');
    const bool is_only_a_path = equals == std::string::npos || fs::exists(text);
    if (is_only_a_path && ports.size() == 1) return {ports[0].name, text};
    if (is_only_a_path) fail("the model has {} inputs, so write -i NAME={}", ports.size(), text);
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

Array load_tensor(const fs::path& path) {
  return path.extension() == ".pb" ? load_onnx_tensor(path).array : load_npy(path);
}

}  // namespace

fs::path model_file(const fs::path& file_or_folder) {
  std::error_code ignored;  // Opening the file will report it.
  return fs::is_directory(file_or_folder, ignored) ? file_or_folder / "model.onnx" : file_or_folder;
}

Session open_session(const Graph& graph, const Options& options) {
  static bool has_told = false;
  Session session(graph, options);
  const bool was_chosen = !options.device.empty() || !environment("PUMICE_DEVICE").empty();
  if (session.device().kind == "software" && !was_chosen && !std::exchange(has_told, true)) {
    tell("no GPU was found, so this runs slowly, on the software driver " + session.device().name);
  }
  return session;
}

Session open_session(const Arguments& arguments) {
  return open_session(load_onnx(model_file(arguments.model)), arguments.options);
}

Feeds given_inputs(const Arguments& arguments, const Session& session) {
  if (arguments.inputs.empty()) return make_up_inputs(session.inputs(), arguments.options.seed);
  Feeds feeds;
  for (const std::string& text : arguments.inputs) {
    const auto [name, path] = parse_input(text, session.inputs());
    if (!feeds.emplace(name, load_tensor(path)).second) fail("input '{}' is given twice", name);
  }
  return feeds;
}

Feeds typical_inputs(const Arguments& arguments, const Session& session) {
  if (arguments.inputs.empty() && arguments.options.dims.empty() && !arguments.seed_is_given) {
    if (const auto data_sets = find_data_sets(model_file(arguments.model)); !data_sets.empty()) {
      tell("took the inputs from " + data_sets[0].string());
      return load_inputs(data_sets[0], session.inputs());
    }
  }
  return given_inputs(arguments, session);
}

void require_kernels(const Session& session) {
  if (is_reference(session.device())) {
    fail("the cpu device is a reference and has no kernels; choose another with --device");
  }
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

}  // namespace pumice::cli
