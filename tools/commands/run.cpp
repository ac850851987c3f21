#include <algorithm>
#include <cmath>

#include "commands.h"
#include "disk.h"
#include "elements.h"
#include "json.h"
#include "npy.h"
#include "progress.h"
#include "setup.h"

namespace pumice::cli {
namespace {

/// All NaN for an empty array or a narrow type. A NaN among the elements shows in the mean.
struct Summary {
  double min = std::nan("");
  double mean = std::nan("");
  double max = std::nan("");
};

struct Output {
  std::string name;
  Array array;
  Summary summary;
  /// Empty unless it was saved.
  std::string file;
  std::string picture;
};

Summary summarize(const Array& array) {
  Summary summary;
  if (is_narrow(array.dtype())) return summary;
  double sum = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    const double value = element(array, i);
    summary.min = std::fmin(summary.min, value);
    summary.max = std::fmax(summary.max, value);
    sum += value;
  }
  if (array.size() > 0) summary.mean = sum / static_cast<double>(array.size());
  return summary;
}

void save(std::vector<Output>& outputs, const std::filesystem::path& folder, bool with_pictures) {
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const Output& output : outputs) names.push_back(output.name);
  const std::vector<std::string> stems = file_stems(names);
  make_folder(folder);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].file = (folder / (stems[i] + ".npy")).string();
    save_npy(outputs[i].file, outputs[i].array);
    if (const auto picture = with_pictures ? to_picture(outputs[i].array) : std::nullopt) {
      outputs[i].picture = (folder / (stems[i] + ".png")).string();
      write_file(outputs[i].picture, {encode_png(*picture)});
    }
  }
  if (with_pictures && std::ranges::all_of(outputs, &std::string::empty, &Output::picture)) {
    tell("no output is shaped like a picture, with 1, 3 or 4 channels");
  }
}

Json as_json(const std::vector<Output>& outputs) {
  Json list = Json::array();
  for (const auto& [name, array, summary, file, picture] : outputs) {
    list.push_back({{"name", name},
                    {"dtype", to_string(array.dtype())},
                    {"shape", array.shape()},
                    {"min", summary.min},
                    {"mean", summary.mean},
                    {"max", summary.max},
                    {"file", file.empty() ? Json() : Json(file)},
                    {"picture", picture.empty() ? Json() : Json(picture)}});
  }
  return list;
}

void print(const std::vector<Output>& outputs, bool were_saved) {
  const auto number = [](double value) { return fmt::format("{:.5g}", value); };
  std::vector<Row> rows = {{"output", "type", "min", "mean", "max", were_saved ? "file" : ""}};
  for (const auto& [name, array, summary, file, picture] : outputs) {
    rows.push_back({name, describe_type(array.dtype(), array.shape()), number(summary.min),
                    number(summary.mean), number(summary.max),
                    picture.empty() ? file : join({file, picture})});
  }
  print_table("<<>>><", rows);
}

}  // namespace

Status run(const Arguments& arguments) {
  Session session = open_session(arguments);
  std::vector<Output> outputs;
  const Feeds feeds = given_inputs(arguments, session);
  for (const Array& array : with_progress("running", [&] { return session.run(feeds); })) {
    outputs.push_back({session.outputs()[outputs.size()].name, array, summarize(array)});
  }
  const bool saves = !arguments.output_folder.empty();
  if (saves) save(outputs, arguments.output_folder, arguments.writes_pictures);
  if (arguments.json) {
    print_json({{"device", session.device().name}, {"outputs", as_json(outputs)}});
  } else {
    print(outputs, saves);
  }
  return Status::success;
}

}  // namespace pumice::cli
