#include "setup.h"

#include <utility>

#include "data_sets.h"
#include "input_files.h"
#include "made_up.h"
#include "progress.h"
#include "text.h"

namespace pumice::cli {

namespace fs = std::filesystem;

fs::path model_file(const fs::path& file_or_folder) {
  if (file_or_folder.string().starts_with("hf://")) {
    throw InputError(
        "the command takes only files: get this one with `hf download OWNER/REPO FILE`, which "
        "prints its path");
  }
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
  const Progress progress(arguments.options.tune ? "compiling and tuning" : "compiling");
  return open_session(load_onnx(model_file(arguments.model)), arguments.options);
}

Feeds given_inputs(const Arguments& arguments, const Session& session) {
  if (arguments.inputs.empty()) return make_up_inputs(session.inputs(), arguments.options.seed);
  return load_input_files(arguments.inputs, session.inputs(), arguments.picture);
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

}  // namespace pumice::cli
