// The only file that includes CLI11, which is slow to compile.
#include "arguments.h"

#include <CLI/CLI.hpp>

#include "commands.h"
#include "help.h"
#include "option_values.h"
#include "spelling.h"
#include "text.h"

namespace pumice::cli {
namespace {

/// An option that takes one value at a time, so that it does not swallow the model after it.
CLI::Option* repeatable(CLI::Option* option, const std::string& value_name) {
  return option->allow_extra_args(false)->type_name(value_name);
}

/// An option whose text `parse` turns into `target`'s value. It gets the name for its messages.
template <class T, class Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, T& target, const Parse& parse,
                        const std::string& help) {
  const auto set = [&target, name, parse](const std::string& text) { target = parse(name, text); };
  return app.add_option_function<std::string>(name, set, help);
}

/// The same for NAME=VALUE, which may be repeated.
template <class T, class Parse>
void add_pairs(CLI::App& app, const std::string& name, std::map<std::string, T>& target,
               Parse parse, const PairForm& form, const std::string& help) {
  const auto set = [&target, name, parse, form](const std::vector<std::string>& entries) {
    target = parse_pairs<T>(name, form, entries, parse);
  };
  repeatable(app.add_option_function<std::vector<std::string>>(name, set, help), form.pattern);
}

/// `words` name the enumerators, in order.
template <class Enum>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Enum& target,
                        const std::vector<std::string>& words, const std::string& help) {
  const auto parse = [words](const std::string& option, const std::string& text) {
    return static_cast<Enum>(parse_choice(option, text, words));
  };
  return add_parsed(app, name, target, parse, help)->type_name(join(words, "|"));
}

void add_input_options(CLI::App& app, Arguments& arguments) {
  app.option_defaults()->group("INPUTS");
  repeatable(app.add_option("-i,--input", arguments.inputs,
                            "An input, from a .npy, .pb, .png or .jpg file; NAME= may be left out "
                            "if the model has only one. An .npz file gives several"),
             "NAME=FILE");
  add_parsed(app, "--resize", arguments.picture.size, parse_picture_size,
             "A picture's size (default: the model's, or else its own)")
      ->type_name("WIDTHxHEIGHT");
  add_parsed(app, "--mean", arguments.picture.mean, parse_channel_values,
             "Subtracted from a picture's values, which run from 0 to 1")
      ->type_name("R,G,B");
  add_parsed(app, "--std", arguments.picture.deviation, parse_channel_values,
             "What they are then divided by")
      ->type_name("R,G,B");
}

void add_model_options(CLI::App& app, Arguments& arguments) {
  Options& options = arguments.options;
  app.option_defaults()->group("THE MODEL");
  add_pairs(app, "--dim", options.dims, parse_number<int64_t>, {"NAME=SIZE", "batch=8"},
            "Fix a named dimension. In made-up inputs, an open one is 1 on the first axis and 64 "
            "on any other");
  add_choice(app, "--precision", options.precision, {"model", "fp16"},
             "The model's own types (the default), or fp16 inside")
      ->each([&](const std::string&) { arguments.precision_is_given = true; });
  repeatable(app.add_option("--keep-fp32", options.keep_fp32, "A node that fp16 leaves alone"),
             "NODE");
  add_choice(app, "--weights", options.weights, {"model", "int8", "int4"},
             "Quantize matrices and embedding tables at load");
  add_pairs(app, "--layout", options.layouts, parse_word, {"NAME=LAYOUT", "x=NHWC"},
            "The order in which an input is given or an output is wanted");
  add_pairs(app, "--state", options.state, parse_word, {"OUTPUT=INPUT", "present.*=past.*"},
            "An output that stays on the device, as an input of the next run");
  add_parsed(app, "--state-limit", options.state_limit, parse_count,
             "The longest that state may grow")
      ->type_name("LENGTH");
  add_parsed(app, "--seed", options.seed, parse_seed,
             "For made-up inputs and random operators (default: 0)")
      ->each([&](const std::string&) { arguments.seed_is_given = true; })
      ->type_name("N");
}

void add_device_options(CLI::App& app, Options& options) {
  app.option_defaults()->group("THE DEVICE");
  app.add_option(
         "--device", options.device,
         "vulkan:N, opencl:N, cpu, or part of a name (default: $PUMICE_DEVICE, or the best GPU)")
      ->type_name("DEVICE");
  add_choice(app, "--storage", options.storage, {"auto", "buffer", "texture"},
             "Where tensors are kept between kernels");
  app.add_flag_callback(
      "--no-fuse", [&] { options.fuse = false; }, "Give each operator its own kernels");
  app.add_flag("--tune", options.tune, "Measure kernel variants, and remember the best");
  app.add_option(
         "--cache-dir", options.cache_dir,
         "Where compiled kernels are kept (default: $PUMICE_CACHE_DIR, or the user's cache)")
      ->type_name("FOLDER");
  add_parsed(app, "--memory-limit", options.memory_limit, parse_count,
             "The most device memory that the model may hold (default: all)")
      ->type_name("BYTES");
  add_parsed(app, "--keep-warm", options.keep_warm, parse_amount,
             "Keep the GPU's clock up for so long after a run, at a cost in power")
      ->type_name("SECONDS");
  repeatable(
      app.add_option("--disable", options.disable,
                     "Device features to hide, with commas between them; "
                     "'pumice devices' lists them. 'limits' lowers its limits to Vulkan's least, "
                     "and NAME=N lowers one, as in threads=256"),
      "FEATURES");
  app.add_flag("--validate", options.validate, "Run Khronos validation; any message is an error");
}

/// The command's own options, which are added after these, come first in its help.
void add_shared_options(CLI::App& app, Arguments& arguments, bool takes_inputs) {
  const std::string own_group = app.option_defaults()->get_group();
  if (takes_inputs) add_input_options(app, arguments);
  add_model_options(app, arguments);
  add_device_options(app, arguments.options);
  app.option_defaults()->group(own_group);
}

/// A suggestion for the first word that `app` did not know, if there is one to make.
std::string suggest_word(const CLI::App& app) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen[0];
  std::vector<std::string> known;
  for (const CLI::App* each : command.get_subcommands(nullptr)) known.push_back(each->get_name());
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  for (const std::string& word : app.remaining(true)) {
    const std::string name = word.substr(0, word.find('='));
    if (const auto meant = closest(name, known)) {
      return fmt::format("'{}' is not known; did you mean '{}'?", name, *meant);
    }
  }
  return "";
}

class Parser {
 public:
  Parser() {
    app_.footer(overview);
    app_.set_version_flag("--version", "pumice " PUMICE_VERSION);
    app_.require_subcommand(0, 1);
    app_.get_formatter()->enable_footer_formatting(false);

    add_command("devices", list_devices, "List the devices that can run a model");
    add_run();
    add_check();
    add_parsed(add_model_command("bench", bench, "Time a model", about_bench), "--pause",
               arguments_.pause_ms, parse_amount,
               "Sleep before each run, as between sparse requests")
        ->type_name("MS");
    add_compile();
    add_model_command("profile", profile, "Time each kernel of a model", about_profile)
        .add_option("--trace", arguments_.trace_file, "Write a trace for Perfetto")
        ->type_name("FILE");
    add_explain();
  }

  std::variant<Arguments, Status> parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      const std::string suggestion = error.get_exit_code() == 0 ? "" : suggest_word(app_);
      if (!suggestion.empty()) fail("{}", suggestion);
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
    add_shared_options(app, arguments_, command != compile);
    return app;
  }

  void add_run() {
    CLI::App& app = add_model_command("run", run, "Run a model once", about_run);
    CLI::Option* output = app.add_option("-o,--output", arguments_.output_folder,
                                         "Write each output there, as NAME.npy")
                              ->type_name("FOLDER");
    app.add_flag("--pictures", arguments_.writes_pictures,
                 "Also write each output that is shaped like a picture, as NAME.png")
        ->needs(output);
  }

  void add_compile() {
    CLI::App& app = add_model_command("compile", compile, "Compile a model ahead of its first run",
                                      about_compile);
    add_pairs(app, "--range", arguments_.ranges, parse_range, {"NAME=MIN:MAX", "seq=1:512"},
              "The sizes that a named dimension may take, both ends included");
  }

  void add_explain() {
    CLI::App& app = add_model_command("explain", explain, "Show the kernels that a model becomes",
                                      about_explain);
    app.add_option("--html", arguments_.html_file,
                   "Write a page with the fused graph, the memory plan and each kernel's code")
        ->type_name("FILE");
    app.add_option("--dot", arguments_.dot_file, "Write the fused graph for Graphviz")
        ->type_name("FILE");
    app.add_option("--kernels", arguments_.kernel_folder, "Write each kernel's code there")
        ->type_name("FOLDER");
  }

  void add_check() {
    CLI::App& app = *add_command("check", check, "Check models' results").footer(about_check);
    app.add_option("MODEL_OR_FOLDER", arguments_.models_to_check,
                   "ONNX files, or folders to search for them")
        ->required()
        ->type_name("");
    add_shared_options(app, arguments_, true);
    add_parsed(app, "--tolerance", arguments_.tolerance, parse_amount,
               "The largest relative L2 error that passes (default: 1e-4, or 1e-2 in fp16)")
        ->type_name("ERROR");
  }

  CLI::App app_{"pumice runs ONNX models on any Vulkan or OpenCL GPU.", "pumice"};
  Arguments arguments_;
};

}  // namespace

std::variant<Arguments, Status> parse_arguments(int argc, const char* const* argv) {
  return Parser().parse(argc, argv);
}

}  // namespace pumice::cli
