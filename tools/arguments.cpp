// The only file that includes CLI11, which is slow to compile.
#include "arguments.h"

#include <CLI/CLI.hpp>
#include <cmath>

#include "commands.h"
#include "text.h"

namespace pumice::cli {
namespace {

constexpr const char* overview = R"(Examples:
  pumice devices
  pumice run model.onnx -i image=cat.npy -o results
  pumice check model.onnx --precision fp16
  pumice bench model.onnx --precision fp16 --dim batch=8

'pumice COMMAND --help' says more about each command.

Exit status: 0 success, 1 check found a difference,
2 bad usage, model or input, 3 device failure.)";

constexpr const char* about_run =
    R"(Prints a summary of each output. Without -i, the inputs are made up.

Examples:
  pumice run model.onnx -i image=cat.npy -o results
  pumice run bert.onnx --dim batch=2 --dim seq=128 --seed 7)";

constexpr const char* about_check =
    R"(Runs the test_data_set_* folders beside each model, in order, in one session.
Without them, or with -i, compares with the cpu device, a slow, plain reference.
On a difference, names the first node that differs, and exits with status 1.

Examples:
  pumice check model.onnx --precision fp16
  pumice check models/ --json)";

constexpr const char* about_bench =
    R"(Takes its inputs from -i, or test_data_set_0 beside the model, or makes them up.

Examples:
  pumice bench model.onnx --precision fp16
  pumice bench bert.onnx --dim batch=8 --dim seq=128 --json)";

constexpr const char* about_compile =
    R"(pumice has no disk cache of its own. This fills the driver's shader cache, if it
has one. Each dynamic dimension of the inputs needs --range or --dim.

Example:
  pumice compile bert.onnx --precision fp16 --dim batch=1 --range seq=1:512)";

constexpr const char* about_profile =
    R"(Each kernel is timed alone, so their sum exceeds the time of a run.

Example:
  pumice profile model.onnx --precision fp16 --trace trace.json)";

constexpr const char* about_explain = R"(Examples:
  pumice explain model.onnx --precision fp16
  pumice explain model.onnx --kernels generated)";

void add_dims(const std::vector<std::string>& entries, Options& options) {
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    const auto size = parse_number<int64_t>(std::string_view(entry).substr(equals + 1));
    if (equals == std::string::npos || equals == 0 || !size) {
      fail("--dim takes NAME=SIZE, such as batch=8, not '{}'", entry);
    }
    options.dims[entry.substr(0, equals)] = *size;
  }
}

std::optional<SizeRange> parse_range(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto min = parse_number<int64_t>(text.substr(0, colon));
  const auto max = parse_number<int64_t>(text.substr(colon + 1));
  return min && max ? std::optional(SizeRange{*min, *max}) : std::nullopt;
}

void add_ranges(const std::vector<std::string>& entries, Arguments& arguments) {
  for (const std::string& entry : entries) {
    const size_t equals = entry.rfind('=');
    const auto range = parse_range(std::string_view(entry).substr(equals + 1));
    if (equals == std::string::npos || equals == 0 || !range) {
      fail("--range takes NAME=MIN:MAX, such as seq=1:512, not '{}'", entry);
    }
    const std::string name = entry.substr(0, equals);
    if (!arguments.ranges.emplace(name, *range).second) fail("'{}' is given two ranges", name);
  }
}

/// An option that takes one value at a time, so that it does not swallow the model after it.
CLI::Option* repeatable(CLI::Option* option, const std::string& value_name) {
  return option->allow_extra_args(false)->type_name(value_name);
}

void add_input_options(CLI::App& app, Arguments& arguments) {
  repeatable(app.add_option("-i,--input", arguments.inputs,
                            "An input, from a .npy or .pb file. NAME= may be left out if the "
                            "model has only one"),
             "NAME=FILE");
  repeatable(app.add_option_function<std::vector<std::string>>(
                 "--dim", [&](const auto& entries) { add_dims(entries, arguments.options); },
                 "Fix a named dimension. In made-up inputs, an open one is 1 on the first axis "
                 "and 64 on any other"),
             "NAME=SIZE");
  const auto set_seed = [&](const std::string& text) {
    const auto seed = parse_number<uint64_t>(text);
    if (!seed) fail("--seed takes a whole number from 0 to 2^64 - 1, not '{}'", text);
    arguments.options.seed = *seed;
    arguments.seed_is_given = true;
  };
  app.add_option_function<std::string>("--seed", set_seed,
                                       "For made-up inputs and random operators (default: 0)")
      ->type_name("N");
}

void add_session_options(CLI::App& app, Arguments& arguments) {
  Options& options = arguments.options;
  app.add_option("--device", options.device,
                 "vulkan:N, cpu, or part of a name (default: $PUMICE_DEVICE, or the best GPU)")
      ->type_name("DEVICE");
  const auto set_precision = [&](const std::string& name) {
    if (name != "model" && name != "fp16") fail("--precision is model or fp16, not '{}'", name);
    options.precision = name == "fp16" ? Precision::fp16 : Precision::model;
    arguments.precision_is_given = true;
  };
  app.add_option_function<std::string>("--precision", set_precision,
                                       "The model's own types (the default), or fp16 inside")
      ->type_name("model|fp16");
  repeatable(app.add_option("--keep-fp32", options.keep_fp32, "A node that fp16 leaves alone"),
             "NODE");
  app.add_flag_callback(
      "--no-fuse", [&] { options.fuse = false; }, "Give each operator its own kernels");
  repeatable(app.add_option("--disable", options.disable,
                            "Device features to hide, with commas between them; "
                            "'pumice devices' lists them"),
             "FEATURES");
  app.add_flag("--validate", options.validate, "Run Khronos validation; any message is an error");
}

class Parser {
 public:
  Parser() {
    app_.footer(overview);
    app_.set_version_flag("--version", "pumice " PUMICE_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->enable_footer_formatting(false);

    add_command("devices", list_devices, "List the devices that can run a model");
    add_model_command("run", run, "Run a model once", about_run)
        .add_option("-o,--output", arguments_.output_folder, "Write each output there, as NAME.npy")
        ->type_name("FOLDER");
    add_check();
    add_model_command("bench", bench, "Time a model", about_bench);
    add_compile();
    add_model_command("profile", profile, "Time each kernel of a model", about_profile)
        .add_option("--trace", arguments_.trace_file, "Write a trace for Perfetto")
        ->type_name("FILE");
    add_model_command("explain", explain, "Show the kernels that a model becomes", about_explain)
        .add_option("--kernels", arguments_.kernel_folder, "Write each kernel's code there")
        ->type_name("FOLDER");
  }

  std::variant<Arguments, Status> parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? Status::success : Status::bad_input;
    }
    if (arguments_.command != nullptr) return arguments_;
    std::cerr << app_.help();
    return Status::bad_input;
  }

 private:
  using Command = decltype(Arguments::command);

  CLI::App& add_command(const char* name, Command command, const char* summary) {
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer("");
    app.callback([this, command] { arguments_.command = command; });
    app.add_flag("--json", arguments_.json, "Print the result as JSON");
    return app;
  }

  CLI::App& add_model_command(const char* name, Command command, const char* summary,
                              const char* details) {
    CLI::App& app = *add_command(name, command, summary).footer(details);
    app.add_option("MODEL", arguments_.model, "An ONNX file, or a folder that holds model.onnx")
        ->required()
        ->type_name("");
    add_input_options(app, arguments_);
    add_session_options(app, arguments_);
    return app;
  }

  void add_compile() {
    CLI::App& app = add_model_command("compile", compile, "Compile a model ahead of its first run",
                                      about_compile);
    app.remove_option(app.get_option("--input"));  // Nothing is run.
    repeatable(app.add_option_function<std::vector<std::string>>(
                   "--range", [this](const auto& entries) { add_ranges(entries, arguments_); },
                   "The sizes that a named dimension may take, both ends included"),
               "NAME=MIN:MAX");
  }

  void add_check() {
    CLI::App& app = *add_command("check", check, "Check models' results").footer(about_check);
    app.add_option("MODEL_OR_FOLDER", arguments_.models_to_check,
                   "ONNX files, or folders to search for them")
        ->required()
        ->type_name("");
    add_input_options(app, arguments_);
    add_session_options(app, arguments_);
    const auto set_tolerance = [this](double tolerance) {
      if (!std::isfinite(tolerance) || tolerance < 0) fail("--tolerance cannot be {}", tolerance);
      arguments_.tolerance = tolerance;
    };
    app.add_option_function<double>(
           "--tolerance", set_tolerance,
           "The largest relative L2 error that passes (default: 1e-4, or 1e-2 in fp16)")
        ->type_name("ERROR");
  }

  CLI::App app_{"pumice runs ONNX models on any Vulkan GPU.", "pumice"};
  Arguments arguments_;
};

}  // namespace

std::variant<Arguments, Status> parse_arguments(int argc, const char* const* argv) {
  return Parser().parse(argc, argv);
}

}  // namespace pumice::cli
