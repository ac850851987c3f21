#include "explain/drawings.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "explain/facts.h"

namespace pumice::cli {
namespace {

// The graph's measures, in pixels. Edges that skip rows pass through the margin on the left.
constexpr double margin = 96;
constexpr double box_width = 252;
constexpr double box_height = 54;
constexpr double column_pitch = box_width + 12;
constexpr double row_pitch = box_height + 24;
constexpr int most_columns = 3;
constexpr size_t longest_caption = 38;

struct Cell {
  int row = 0;
  int column = 0;

  double left() const { return margin + (column * column_pitch); }
  double top() const { return (row * row_pitch) + 12; }
};

/// A level starts a row, and wraps if it is wide.
std::vector<Cell> arrange(const std::vector<KernelInfo>& kernels) {
  std::vector<Cell> cells(kernels.size());
  for (size_t i = 1; i < kernels.size(); ++i) {
    const auto [row, column] = cells[i - 1];
    const bool fits = kernels[i].level == kernels[i - 1].level && column + 1 < most_columns;
    cells[i] = fits ? Cell{row, column + 1} : Cell{row + 1, 0};
  }
  return cells;
}

std::string draw_band(const KernelInfo& kernel, const Cell& cell) {
  return fmt::format(
      R"(<rect class="band{}" y="{}" width="100%" height="{}"/><text class="faint" x="4" y="{}">{}</text>)",
      kernel.level % 2, cell.row * row_pitch, row_pitch, cell.top() + 4, kernel.level);
}

std::string edge_path(const Cell& from, const Cell& to) {
  const double start_x = from.left() + (box_width / 2);
  const double start_y = from.top() + box_height;
  const double end_x = to.left() + (box_width / 2);
  if (to.row == from.row + 1) {
    return fmt::format("M{} {}c0 14 {} 6 {} 24", start_x, start_y, end_x - start_x,
                       end_x - start_x);
  }
  const double lane = margin - std::min(10 * std::log2(to.row - from.row), margin - 28);
  return fmt::format("M{} {}v6H{:.0f}q-8 0-8 8V{}q0 8 8 8H{}v10", from.left() + 24, start_y,
                     lane + 4, to.top() - 18, to.left() + 40);
}

std::string draw_edge(const Edge& edge, const std::vector<Cell>& cells) {
  return fmt::format(
      R"svg(<path class="edge" d="{}" marker-end="url(#tip)"><title>{}&#10;{}</title></path>)svg",
      edge_path(cells[edge.from], cells[edge.to]), escaped(describe_tensor(*edge.tensor)),
      escaped(edge.tensor->kept_because));
}

std::string draw_kernel(const KernelInfo& kernel, size_t number, const Cell& cell) {
  const std::string last_node = kernel.nodes.empty() ? "" : kernel.nodes.back();
  const std::string others =
      kernel.nodes.size() > 1 ? fmt::format(" +{}", kernel.nodes.size() - 1) : "";
  return fmt::format(
      R"svg(<a href="#k{}"><g transform="translate({} {})"><rect class="box" width="{}" height="{}" rx="6" fill="{}"/>)svg"
      R"(<text x="8" y="16"><tspan class="name">{}</tspan> {}</text>)"
      R"(<text x="8" y="31">{}</text><text class="faint" x="8" y="46">{}</text></g></a>)",
      number, cell.left(), cell.top(), box_width, box_height, colour_of(kernel),
      escaped(kernel.name), escaped(kernel.variant),
      escaped(shortened(last_node + others, longest_caption)),
      escaped(shortened(describe_tensor(kernel.outputs.at(0)), longest_caption)));
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    result += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string draw_graph(const Explanation& explanation) {
  const std::vector<KernelInfo>& kernels = explanation.kernels;
  if (kernels.empty()) return "<p>The model needs no kernel.</p>";
  const std::vector<Cell> cells = arrange(kernels);
  std::string svg = fmt::format(
      R"(<svg class="graph" viewBox="0 0 {0} {1}" width="{0}"><marker id="tip" viewBox="0 0 6 6" refX="6" refY="3" )"
      R"(markerWidth="5" markerHeight="5" orient="auto"><path d="M0 0L6 3L0 6z" fill="#667"/></marker>)",
      std::ranges::max(cells, {}, &Cell::column).left() + column_pitch,
      (cells.back().row + 1) * row_pitch);
  for (size_t i = 0; i < kernels.size(); ++i) {
    if (cells[i].column == 0) svg += draw_band(kernels[i], cells[i]) + '\n';
  }
  for (const Edge& edge : edges_between(kernels)) svg += draw_edge(edge, cells) + '\n';
  for (size_t i = 0; i < kernels.size(); ++i) svg += draw_kernel(kernels[i], i, cells[i]) + '\n';
  return svg + "</svg>";
}

std::string draw_memory(const Explanation& explanation) {
  if (explanation.memory.empty()) return "<p>No buffer passes between kernels.</p>";
  const std::vector<KernelInfo>& kernels = explanation.kernels;
  std::map<int64_t, std::pair<size_t, const TensorInfo*>> written;
  for (size_t i = 0; i < kernels.size(); ++i) {
    for (const TensorInfo& output : kernels[i].outputs) written[output.id] = {i, &output};
  }
  // The coordinates are levels and thousandths of the memory, stretched to fit the page.
  const auto share = [&](int64_t bytes) {
    return 1e3 * static_cast<double>(bytes) /
           static_cast<double>(std::max<int64_t>(explanation.activation_bytes, 1));
  };
  const int64_t levels = kernels.back().level + 1;
  std::string svg = fmt::format(
      R"(<div class="axis">{}</div><svg class="memory" viewBox="0 0 {} 1000" preserveAspectRatio="none">)",
      describe_bytes(explanation.activation_bytes), levels);
  for (const MemoryUse& use : explanation.memory) {
    if (!written.contains(use.tensor)) continue;
    const auto [kernel, tensor] = written.at(use.tensor);
    svg += fmt::format(
        R"(<a href="#k{}"><rect class="box" x="{}" y="{:.2f}" width="{}" height="{:.2f}" fill="{}">)"
        "<title>{}&#10;{} from {}, levels {} to {}</title></rect></a>\n",
        kernel, use.first_level, 1e3 - share(use.offset + use.bytes),
        use.last_level - use.first_level + 1, share(use.bytes), colour_of(kernels[kernel]),
        escaped(describe_tensor(*tensor)), describe_bytes(use.bytes), escaped(kernels[kernel].name),
        use.first_level, use.last_level);
  }
  return svg +
         fmt::format(R"(</svg><div class="axis"><span>level 0</span><span>level {}</span></div>)",
                     levels - 1);
}

}  // namespace pumice::cli
