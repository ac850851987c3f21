#include "explain/page.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "explain/drawings.h"
#include "explain/facts.h"

namespace pumice::cli {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<style>
body { margin: 0; display: grid; grid-template-columns: 3fr 2fr; height: 100vh;
       font: 14px/1.45 system-ui, sans-serif; color: #1c2127; background: #fff }
main, aside { overflow: auto; padding: 0 24px 24px; overflow-wrap: anywhere }
aside { background: #f7f8fa; border-left: 1px solid #d9dde3 }
aside section:not(:target), aside section:target ~ .hint { display: none }
aside section, .hint { padding-top: 8px }
h1 { font-size: 20px } h2 { font-size: 16px; margin: 20px 0 4px } h3 { font-size: 14px; margin: 16px 0 4px }
p, ul { margin: 4px 0 } ul { padding-left: 18px }
dl { display: flex; flex-wrap: wrap; gap: 8px 24px } dd { margin: 0; font-weight: 600 }
dt, .faint, .axis, .hint { color: #5b6470; fill: #5b6470 }
a { color: #1259a8 } code, pre { font: 12px/1.4 ui-monospace, monospace }
pre { background: #fff; border: 1px solid #d9dde3; padding: 8px; overflow: auto }
.axis { display: flex; justify-content: space-between; font-size: 12px }
.memory { display: block; width: 100%; height: 200px; background: #f7f8fa; outline: 1px solid #d9dde3 }
.graph { max-width: 100%; font: 10px ui-monospace, monospace } .name { font-weight: 700 }
.band0 { fill: #fff } .band1 { fill: #f4f5f7 }
.box { stroke: #7c8591; vector-effect: non-scaling-stroke }
a:hover .box, a:focus .box { stroke: #1259a8; stroke-width: 2.5 }
.edge { fill: none; stroke: #7c8591; stroke-width: 1.3 } .edge:hover { stroke: #1259a8; stroke-width: 3 }
</style>
)";

std::string preformatted(const std::string& text) {
  std::string html = "<pre>";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) html += escaped(line) + '\n';
  return html + "</pre>";
}

std::string list(std::string_view heading, const std::vector<std::string>& items) {
  if (items.empty()) return "";
  return fmt::format("<h3>{}</h3><ul><li>{}</ul>", heading, join(items, "<li>"));
}

/// The panel that shows one kernel at a time.
class Panel {
 public:
  explicit Panel(const std::vector<KernelInfo>& kernels) : kernels_(kernels) {
    for (const Edge& edge : edges_between(kernels)) {
      add_link(writers_[edge.tensor->id], edge.from);
      add_link(readers_[edge.tensor->id], edge.to);
    }
  }

  std::string section(size_t number, const KernelSource& source) {
    const KernelInfo& kernel = kernels_[number];
    std::vector<std::string> nodes;
    for (const std::string& node : kernel.nodes)
      nodes.push_back("<code>" + escaped(node) + "</code>");
    return fmt::format(R"(<section id="k{}"><h2>{}</h2><p>Level {}, {}: {}</p>)", number,
                       escaped(kernel.name), kernel.level, escaped(kernel.variant),
                       escaped(kernel.schedule)) +
           list("Nodes", nodes) + list("Reads", tensors(kernel.inputs, "from", writers_)) +
           list("Writes", tensors(kernel.outputs, "for", readers_)) + "<h3>Definition</h3>" +
           preformatted(source.definition) + "<h3>Code</h3>" + code(number, source.code) +
           "</section>\n";
  }

 private:
  /// By a tensor's id.
  using Links = std::map<int64_t, std::vector<std::string>>;

  std::string link(size_t kernel) const {
    return fmt::format(R"(<a href="#k{}">{}</a>)", kernel, escaped(kernels_[kernel].name));
  }

  void add_link(std::vector<std::string>& links, size_t kernel) const {
    if (std::ranges::count(links, link(kernel)) == 0) links.push_back(link(kernel));
  }

  static std::vector<std::string> tensors(const std::vector<TensorInfo>& tensors,
                                          std::string_view preposition, const Links& links) {
    std::vector<std::string> items;
    for (const TensorInfo& tensor : tensors) {
      std::string item = fmt::format("<code>{}</code> ", escaped(describe_tensor(tensor)));
      if (tensor.role != "intermediate") item += escaped(tensor.role + " " + tensor.name) + " ";
      if (links.contains(tensor.id))
        item += fmt::format("{} {}", preposition, join(links.at(tensor.id)));
      if (!tensor.kept_because.empty()) {
        item +=
            fmt::format(R"(<div class="faint">Not fused: {}</div>)", escaped(tensor.kept_because));
      }
      items.push_back(item);
    }
    return items;
  }

  /// A model's layers repeat, and their code is most of the page.
  std::string code(size_t number, const std::string& text) {
    const size_t first = first_with_code_.try_emplace(text, number).first->second;
    return first == number ? preformatted(text)
                           : fmt::format("<p>The same as {}.</p>", link(first));
  }

  const std::vector<KernelInfo>& kernels_;
  Links writers_;
  Links readers_;
  std::map<std::string_view, size_t> first_with_code_;
};

}  // namespace

std::string to_page(const std::string& title, const DeviceInfo& device,
                    const Explanation& explanation, const std::vector<KernelSource>& sources) {
  std::string page =
      fmt::format("{0}<title>{1}</title>\n<main><h1>{1}</h1><dl>", head, escaped(title));
  for (const Row& row : summary_of(device, explanation)) {
    page += fmt::format("<div><dt>{}<dd>{}</div>", row[0], escaped(row[1]));
  }
  page +=
      "</dl>\n<h2>Memory plan</h2><p class=faint>Each block is a tensor between kernels: where it "
      "lies, from the level that writes it to the last that reads it.</p>\n" +
      draw_memory(explanation) +
      "\n<h2>Fused graph</h2><p class=faint>Each box is a kernel, with its last node and its "
      "result. The kernels of one level may run at once.</p>\n" +
      draw_graph(explanation) + "</main>\n<aside>\n";
  Panel panel(explanation.kernels);
  for (size_t i = 0; i < sources.size(); ++i) page += panel.section(i, sources[i]);
  return page +
         "<p class=hint>Choose a kernel or a block to see its nodes, its layouts, why it did not "
         "fuse with its neighbours, and its code.</p></aside>\n</html>\n";
}

}  // namespace pumice::cli
