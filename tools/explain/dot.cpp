#include "explain/dot.h"

#include <set>

#include "explain/facts.h"

namespace pumice::cli {
namespace {

constexpr size_t longest_line = 72;
constexpr size_t most_nodes = 12;

/// Graphviz gives a meaning to backslashes and to HTML's entities, even between quotes.
std::string quoted(const std::vector<std::string>& lines, size_t longest = longest_line) {
  std::vector<std::string> escaped;
  for (const std::string& line : lines) {
    escaped.emplace_back();
    for (const char c : shortened(line, longest)) {
      if (c == '"' || c == '\\') escaped.back() += '\\';
      escaped.back() += c == '&' ? "&amp;" : std::string(1, c);
    }
  }
  return '"' + join(escaped, "\\n") + '"';
}

std::string kernel_statement(const KernelInfo& kernel, size_t number) {
  std::vector<std::string> lines = {fmt::format("{} ({})", kernel.name, kernel.variant)};
  for (const std::string& node : kernel.nodes) {
    if (lines.size() > most_nodes) {
      lines.push_back(fmt::format("and {} more", kernel.nodes.size() - most_nodes));
      break;
    }
    lines.push_back(node);
  }
  return fmt::format("  k{} [label={}, fillcolor=\"{}\"];\n", number, quoted(lines),
                     colour_of(kernel));
}

std::string edge_statement(const std::string& from, const std::string& to,
                           const TensorInfo& tensor) {
  return fmt::format("  {} -> {} [label={}, labeltooltip={}];\n", from, to,
                     quoted({describe_tensor(tensor)}), quoted({tensor.kept_because}, 400));
}

/// The inputs and outputs of the model.
std::string port_statements(const std::vector<KernelInfo>& kernels) {
  std::string text;
  std::set<int64_t> declared;
  const auto declare = [&](const TensorInfo& tensor) {
    const std::string node = fmt::format("t{}", tensor.id);
    if (declared.insert(tensor.id).second) {
      text += fmt::format("  {} [label={}, shape=ellipse, style=solid];\n", node,
                          quoted({tensor.name}));
    }
    return node;
  };
  for (size_t i = 0; i < kernels.size(); ++i) {
    const std::string kernel = fmt::format("k{}", i);
    for (const TensorInfo& input : kernels[i].inputs) {
      if (input.role == "input") text += edge_statement(declare(input), kernel, input);
    }
    for (const TensorInfo& output : kernels[i].outputs) {
      if (output.role == "output") text += edge_statement(kernel, declare(output), output);
    }
  }
  return text;
}

}  // namespace

std::string to_dot(const Explanation& explanation) {
  const std::vector<KernelInfo>& kernels = explanation.kernels;
  std::string text =
      "digraph pumice {\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\", fontsize=10];\n"
      "  edge [fontname=\"sans-serif\", fontsize=9];\n";
  for (size_t i = 0; i < kernels.size(); ++i) text += kernel_statement(kernels[i], i);
  for (const auto& [from, to, tensor] : edges_between(kernels)) {
    text += edge_statement(fmt::format("k{}", from), fmt::format("k{}", to), *tensor);
  }
  return text + port_statements(kernels) + "}\n";
}

}  // namespace pumice::cli
