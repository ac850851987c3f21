// Gives the driver's compiler every kernel of some models of fixed shapes, and runs none. So it
// works on a device that can only compile, such as RADV's null device.
//
//   compile_kernels fp16|fp32 buffer|texture MODEL.onnx...
#include <iostream>
#include <set>

#include "api/graph_access.h"
#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "kernels/generate.h"
#include "ops/lower.h"
#include "passes/pipeline.h"
#include "runtime/devices.h"

namespace pumice {
namespace {

ir::Graph lowered(const std::string& path) {
  const Graph model = load_onnx(path);
  ops::Example example;
  for (const Port& port : model.inputs()) {
    example.shapes.push_back(
        map_each(port.shape.value(), [](const Dimension& d) { return Sym(d.size.value()); }));
  }
  return ops::lower(*GraphAccess::model(model), example).graph;
}

void compile_all(const runtime::OpenDevice& device, const std::string& path,
                 const passes::Settings& settings) {
  ir::Graph graph = lowered(path);
  passes::optimize(graph, device.target, settings);
  std::set<Fingerprint> done;
  for (const ir::Node& node : graph.nodes) {
    if (!done.insert(kernels::kernel_key(graph, node)).second) continue;
    // First, so that whatever the driver prints follows the kernel that it is about.
    std::cout << message("kernel: {} {}", node.kind, source_names(graph, node)) << '\n'
              << std::flush;
    device.device->compile(kernels::generate({graph, node, device.target}).kernel,
                           device.target.features);
  }
}

}  // namespace
}  // namespace pumice

int main(int argc, char** argv) try {
  using pumice::StoragePolicy;
  const std::vector<std::string> args(argv + 1, argv + argc);
  pumice::require<pumice::InputError>(
      args.size() >= 3, "usage: compile_kernels fp16|fp32 buffer|texture MODEL.onnx...");
  const pumice::runtime::OpenDevice device = pumice::runtime::open_device("", false, "");
  const StoragePolicy storage =
      args[1] == "texture" ? StoragePolicy::texture : StoragePolicy::buffer;
  for (const std::string& path : std::span(args).subspan(2))
    pumice::compile_all(device, path, {.fp16 = args[0] == "fp16", .storage = storage});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
