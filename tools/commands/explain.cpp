#include "commands.h"
#include "disk.h"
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
  session.run(typical_inputs(arguments, session));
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
      layouts.push_back(output.layout);
    }
    rows.push_back({std::to_string(rows.size() - 1), kernel.name, kernel.variant, abridge(types),
                    abridge(layouts), abridge(kernel.nodes)});
  }
  print_table("><<<<<", rows);
}

void print(const DeviceInfo& device, const Explanation& explanation) {
  print_kernels(explanation.kernels);
  print_line("");
  print_table("<<", {{"device", device.name},
                     {"dispatches", std::to_string(explanation.dispatches)},
                     {"barriers", std::to_string(explanation.barriers)},
                     {"pipelines", std::to_string(explanation.pipelines)},
                     {"relayouts", std::to_string(explanation.relayouts)},
                     {"host nodes",
                      explanation.host_nodes.empty() ? "none" : abridge(explanation.host_nodes)},
                     {"weights", describe_bytes(explanation.weight_bytes)},
                     {"activations", describe_bytes(explanation.activation_bytes)},
                     {"live at once", describe_bytes(explanation.live_bytes)}});
}

}  // namespace

Status explain(const Arguments& arguments) {
  Session session = open_session(arguments);
  require_kernels(session);
  const Explanation explanation = find_explanation(arguments, session);
  if (!arguments.kernel_folder.empty())
    write_kernels(session.kernel_sources(), arguments.kernel_folder);
  if (arguments.json) {
    print_line(to_json(explanation));
  } else {
    print(session.device(), explanation);
  }
  return Status::success;
}

}  // namespace pumice::cli
