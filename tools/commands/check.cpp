#include <algorithm>

#include "commands.h"
#include "criterion.h"
#include "data_sets.h"
#include "elements.h"
#include "json.h"
#include "progress.h"
#include "pumice/compare.h"
#include "setup.h"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

constexpr double fp32_tolerance = 1e-4;
constexpr double fp16_tolerance = 1e-2;

struct Outcome {
  fs::path model;
  Status status = Status::success;
  std::string device;
  /// The number run. Zero if the cpu device was the judge.
  size_t data_sets = 0;
  /// The largest relative L2 error of any output.
  double error = 0;
  /// Why the status is not success.
  std::string problem;
  std::optional<Difference> first_difference;
};

/// A folder without a model.onnx of its own stands for all the models below it.
std::vector<fs::path> find_models(const fs::path& path) {
  if (model_file(path) == path || fs::exists(model_file(path))) return {model_file(path)};
  std::vector<fs::path> models;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::skip_permission_denied)) {
    if (entry.path().extension() == ".onnx") models.push_back(entry.path());
  }
  std::ranges::sort(models);
  // With nothing found, the check reports the missing model.onnx.
  return models.empty() ? std::vector{model_file(path)} : models;
}

bool has_half_ports(const Graph& graph) {
  const auto is_half_port = [](const Port& port) { return port.dtype && is_half(*port.dtype); };
  return std::ranges::any_of(graph.inputs(), is_half_port) ||
         std::ranges::any_of(graph.outputs(), is_half_port);
}

Options choose_options(const Arguments& arguments, const Case& test_case) {
  Options options = arguments.options;
  if (!arguments.precision_is_given) options.precision = test_case.precision;
  return options;
}

Criterion choose_criterion(const Arguments& arguments, const Case& test_case, const Graph& graph) {
  if (arguments.tolerance) return {*arguments.tolerance};
  const bool is_fp16 = choose_options(arguments, test_case).precision == Precision::fp16;
  // Bounds that were meant for fp32 say nothing about fp16.
  const bool bounds_apply = !is_fp16 || test_case.precision == Precision::fp16;
  return {is_fp16 || has_half_ports(graph) ? fp16_tolerance : fp32_tolerance,
          bounds_apply ? test_case.bounds : std::nullopt};
}

/// The options that decide what a model computes, and none that only approximate it.
Options on_cpu(const Options& options) {
  return {
      .device = "cpu", .layouts = options.layouts, .state = options.state, .seed = options.seed};
}

/// The check of one model. It fills in the Outcome as it goes, and stops at the first difference.
class Checker {
 public:
  Checker(const Arguments& arguments, const Case& test_case, Outcome& outcome)
      : outcome_(outcome),
        graph_(load_onnx(outcome.model)),
        options_(choose_options(arguments, test_case)),
        criterion_(choose_criterion(arguments, test_case, graph_)),
        session_(open_session(graph_, options_)) {
    outcome_.device = session_.device().name;
  }

  const Session& session() const { return session_; }

  void against_data_sets(const std::vector<fs::path>& data_sets) {
    for (const fs::path& data_set : data_sets) {
      ++outcome_.data_sets;
      const Feeds feeds = load_inputs(data_set, session_.inputs());
      const std::vector<Array> expected = load_outputs(data_set, session_.outputs());
      compare(feeds, session_.run(feeds), expected, data_set.filename().string());
      if (outcome_.status != Status::success) return;
    }
  }

  void against_reference(const Feeds& feeds) {
    const std::vector<Array> got = session_.run(feeds);
    if (is_reference(session_.device())) {
      fail("it ran, but with no test_data_set_0 the cpu device has only itself to compare with");
    }
    Session reference(graph_, on_cpu(options_));
    compare(feeds, got, reference.run(feeds), "the cpu device");
  }

 private:
  void compare(const Feeds& feeds, const std::vector<Array>& got,
               const std::vector<Array>& expected, const std::string& source) {
    for (size_t i = 0; i < got.size(); ++i) {
      const Verdict verdict = judge(got[i], expected[i], criterion_);
      outcome_.error = std::max(outcome_.error, verdict.error);
      if (verdict.problem.empty() || outcome_.status != Status::success) continue;
      outcome_.status = Status::difference;
      outcome_.problem = fmt::format("output '{}' differs from {}: {}", session_.outputs()[i].name,
                                     source, verdict.problem);
    }
    if (outcome_.status == Status::difference && !is_reference(session_.device())) locate(feeds);
  }

  /// The difference stands even if the search for its origin fails, as it may for lack of memory.
  void locate(const Feeds& feeds) {
    tell(outcome_.model.string() + " differs; looking for the first node that does");
    try {
      outcome_.first_difference = first_difference(graph_, options_, feeds, criterion_.tolerance);
      if (!outcome_.first_difference) outcome_.problem += "; no node differs from the cpu device";
    } catch (const std::exception& error) {
      tell("the search failed: " + message_for(error));
    }
  }

  Outcome& outcome_;
  Graph graph_;
  Options options_;
  Criterion criterion_;
  Session session_;
};

Outcome check_model(const Arguments& arguments, const fs::path& model) {
  Outcome outcome = {model};
  try {
    const Progress progress("checking " + model.filename().string());
    Checker checker(arguments, load_case(model), outcome);
    const std::vector<fs::path> data_sets = find_data_sets(model);
    if (data_sets.empty() || !arguments.inputs.empty()) {
      checker.against_reference(given_inputs(arguments, checker.session()));
    } else {
      checker.against_data_sets(data_sets);
    }
  } catch (const std::exception& error) {
    outcome.status = status_for(error);
    outcome.problem = message_for(error);
    const bool names_model = outcome.problem.find(model.string()) != std::string::npos;
    tell_error((names_model ? "" : model.string() + ": ") + outcome.problem);
  }
  return outcome;
}

bool was_judged(const Outcome& outcome) { return outcome.status <= Status::difference; }

std::string verdict_name(const Outcome& outcome) {
  if (!was_judged(outcome)) return "error";
  return outcome.status == Status::success ? "pass" : "differs";
}

Json as_json(const Outcome& outcome) {
  Json first;
  if (const auto& difference = outcome.first_difference) {
    first = {
        {"node", difference->node}, {"output", difference->output}, {"error", difference->error}};
  }
  return {{"model", outcome.model.string()},
          {"result", verdict_name(outcome)},
          {"device", outcome.device},
          {"data_sets", outcome.data_sets},
          {"error", was_judged(outcome) ? Json(outcome.error) : Json()},
          {"problem", outcome.problem},
          {"first_difference", first}};
}

void print(const Outcome& outcome) {
  std::string line = outcome.model.string();
  if (outcome.status == Status::success) {
    const size_t count = outcome.data_sets;
    line += fmt::format(
        ": error {:.1e} against {}", outcome.error,
        count == 0 ? "the cpu device" : fmt::format("{} data set{}", count, count == 1 ? "" : "s"));
  } else if (outcome.status == Status::difference) {
    line += ": " + outcome.problem;
  }
  print_line(outcome.status == Status::success ? Colour::green : Colour::red,
             fmt::format("{:<9}", verdict_name(outcome)), line);
  if (const auto& difference = outcome.first_difference) {
    print_line(fmt::format("{:8} the first node that differs is '{}': error {:.1e} in '{}'", "",
                           difference->node, difference->error, difference->output));
  }
}

}  // namespace

Status check(const Arguments& arguments) {
  Status worst = Status::success;
  Json outcomes = Json::array();
  size_t passed = 0;
  for (const fs::path& path : arguments.models_to_check) {
    for (const fs::path& model : find_models(path)) {
      const Outcome outcome = check_model(arguments, model);
      worst = std::max(worst, outcome.status);
      if (outcome.status == Status::success) ++passed;
      outcomes.push_back(as_json(outcome));
      if (!arguments.json) print(outcome);
    }
  }
  if (arguments.json) {
    print_json({{"passed", passed}, {"failed", outcomes.size() - passed}, {"models", outcomes}});
  } else if (outcomes.size() > 1) {
    print_line(fmt::format("{} of {} passed", passed, outcomes.size()));
  }
  return worst;
}

}  // namespace pumice::cli
