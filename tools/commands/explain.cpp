#include <map>

#include "commands.h"
#include "disk.h"
#include "explain/dot.h"
#include "explain/facts.h"
#include "explain/page.h"
#include "progress.h"
#include "setup.h"
#include "text.h"

namespace pumice::cli {
namespace {

/// Runs the model only if it must, since that is slow on a software driver.
Explanation find_explanation(const Arguments& arguments, Session& session) {
  if (arguments.inputs.empty()) {
    try {
      return session.explain();
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): only a run fixes its shapes
    }
  }
  const Feeds feeds = typical_inputs(arguments, session);
  with_progress("running", [&] { session.run(feeds); });
  return session.explain();
}

void write_kernels(const std::vector<KernelSource>& sources, const std::filesystem::path& folder) {
  std::vector<std::string> names;
  names.reserve(sources.size());
  for (const KernelSource& source : sources) {
    names.push_back(fmt::format("{:03}_{}", names.size(), source.name));
  }
  const std::vector<std::string> stems = file_stems(names);
  make_folder(folder);
  for (size_t i = 0; i < sources.size(); ++i) {
    write_file(folder / (stems[i] + ".txt"), {sources[i].definition, "\n", sources[i].code});
  }
  tell(fmt::format("wrote the kernels to {}", folder.string()));
}

void print_kernels(const std::vector<KernelInfo>& kernels) {
  std::vector<Row> rows = {{"#", "kernel", "variant", "result", "layout", "nodes"}};
  for (const KernelInfo& kernel : kernels) {
    std::vector<std::string> types;
    std::vector<std::string> layouts;
    for (const TensorInfo& output : kernel.outputs) {
      types.push_back(describe_type(output.dtype, output.shape));
      layouts.push_back(describe_format(output));
    }
    rows.push_back({std::to_string(rows.size() - 1), kernel.name, kernel.variant, abridge(types),
                    abridge(layouts), abridge(kernel.nodes)});
  }
  print_table("><<<<<", rows);
}

void print_reasons(const std::vector<KernelInfo>& kernels) {
  std::map<std::string, std::vector<std::string>> pairs_by_reason;
  for (const Edge& edge : edges_between(kernels)) {
    if (edge.tensor->kept_because.empty()) continue;
    std::vector<std::string>& pairs = pairs_by_reason[printable(edge.tensor->kept_because)];
    const std::string pair = fmt::format("{}-{}", edge.from, edge.to);
    if (pairs.empty() || pairs.back() != pair) pairs.push_back(pair);
  }
  if (!pairs_by_reason.empty()) print_line("\nWhy neighbours did not fuse:");
  for (const auto& [reason, pairs] : pairs_by_reason) {
    print_line(fmt::format("  {}\n    {}", reason, join(pairs, " ")));
  }
}

void write_files(const Arguments& arguments, Session& session, const Explanation& explanation) {
  if (!arguments.dot_file.empty()) write_file(arguments.dot_file, {to_dot(explanation)});
  if (arguments.kernel_folder.empty() && arguments.html_file.empty()) return;
  const std::vector<KernelSource> sources =
      with_progress("writing out the kernels", [&] { return session.kernel_sources(); });
  if (!arguments.kernel_folder.empty()) write_kernels(sources, arguments.kernel_folder);
  if (!arguments.html_file.empty()) {
    const std::string title = model_file(arguments.model).string();
    write_file(arguments.html_file, {to_page(title, session.device(), explanation, sources)});
  }
}

void print(const DeviceInfo& device, const Explanation& explanation) {
  print_kernels(explanation.kernels);
  print_reasons(explanation.kernels);
  print_line("");
  print_table("<<", summary_of(device, explanation));
}

}  // namespace

Status explain(const Arguments& arguments) {
  Session session = open_session(arguments);
  require_kernels(session);
  const Explanation explanation = find_explanation(arguments, session);
  write_files(arguments, session, explanation);
  if (arguments.json) {
    print_line(to_json(explanation));
  } else {
    print(session.device(), explanation);
  }
  return Status::success;
}

}  // namespace pumice::cli
