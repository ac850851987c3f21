#include "commands.h"
#include "disk.h"
#include "json.h"
#include "progress.h"
#include "roofline.h"
#include "setup.h"
#include "timing.h"

namespace pumice::cli {
namespace {

struct Timed : KernelTime {
  Roofline::Share share;

  /// Zero for a kernel too quick for the device's clock.
  double per_second(double amount) const { return ms > 0 ? 1e3 * amount / ms : 0; }
  double gb_per_s() const { return per_second(bytes) / 1e9; }
  double tflop_per_s() const { return per_second(flops) / 1e12; }
  const char* bound() const { return share.is_compute_bound ? "compute" : "memory"; }
};
using Entries = std::vector<Timed>;

double total_ms(const Entries& entries) {
  double total = 0;
  for (const Timed& entry : entries) total += entry.ms;
  return total;
}

Json as_json(const Timed& entry) {
  return {{"name", entry.kernel.name},
          {"variant", entry.kernel.variant},
          {"nodes", entry.kernel.nodes},
          {"ms", entry.ms},
          {"bytes", entry.bytes},
          {"flops", entry.flops},
          {"gb_per_s", entry.gb_per_s()},
          {"tflop_per_s", entry.tflop_per_s()},
          {"roofline_share", entry.share.of_roof},
          {"bound", entry.bound()}};
}

Json as_json(const Roofline& roofline) {
  const auto tera = [](std::optional<double> rate) { return rate ? Json(*rate / 1e12) : Json(); };
  return {{"gb_per_s", roofline.bytes_per_s() / 1e9},
          {"matrix_tflop_per_s", tera(roofline.matrix_flops_per_s())},
          {"fp32_tflop_per_s", tera(roofline.fp32_flops_per_s())}};
}

Json as_json(const DeviceInfo& device, const Roofline& roofline, const Entries& entries) {
  Json kernels = Json::array();
  for (const Timed& entry : entries) kernels.push_back(as_json(entry));
  return {{"device", device.name},
          {"total_ms", total_ms(entries)},
          {"roofline", as_json(roofline)},
          {"kernels", kernels}};
}

/// Chrome's trace event format, which counts microseconds. The kernels are laid end to end.
Json as_trace(const Entries& entries) {
  Json events = Json::array();
  double start_ms = 0;
  for (const Timed& entry : entries) {
    events.push_back({{"name", entry.kernel.name},
                      {"cat", entry.kernel.variant},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", 1e3 * start_ms},
                      {"dur", 1e3 * entry.ms},
                      {"args", as_json(entry)}});
    start_ms += entry.ms;
  }
  return {{"traceEvents", events}};
}

void print(const Roofline& roofline) {
  std::vector<std::string> roofs = {fmt::format("{:.4g} GB/s", roofline.bytes_per_s() / 1e9)};
  if (const auto rate = roofline.matrix_flops_per_s()) {
    roofs.push_back(fmt::format("{:.3g} TFLOP/s on matrix hardware", *rate / 1e12));
  }
  if (const auto rate = roofline.fp32_flops_per_s()) {
    roofs.push_back(fmt::format("{:.3g} TFLOP/s in fp32", *rate / 1e12));
  }
  print_line("The roofline is " + join(roofs));
}

void print(const DeviceInfo& device, const Entries& entries) {
  const double total = total_ms(entries);
  std::vector<Row> rows = {
      {"#", "kernel", "variant", "us", "of all", "GB/s", "TFLOP/s", "of roof", "bound", "nodes"}};
  for (const Timed& entry : entries) {
    rows.push_back({std::to_string(rows.size() - 1), entry.kernel.name, entry.kernel.variant,
                    fmt::format("{:.1f}", 1e3 * entry.ms),
                    fmt::format("{:.1f}%", total > 0 ? 100 * entry.ms / total : 0),
                    fmt::format("{:.1f}", entry.gb_per_s()),
                    entry.flops > 0 ? fmt::format("{:.3f}", entry.tflop_per_s()) : "",
                    fmt::format("{:.0f}%", 100 * entry.share.of_roof), entry.bound(),
                    abridge(entry.kernel.nodes)});
  }
  print_table("><<>>>>><<", rows);
  print_line(
      fmt::format("\n{:.3f} ms in all on {}, with each kernel timed alone", total, device.name));
}

}  // namespace

Status profile(const Arguments& arguments) {
  Session session = open_session(arguments);
  require_kernels(session);
  const Feeds feeds = typical_inputs(arguments, session);
  const Progress progress("timing");
  session.run(feeds);
  const double run_ms = warm_up_on_device(session);
  const std::vector<KernelTime> times = session.profile(sample_count(session.device(), run_ms));

  Roofline roofline(session.device(), arguments.options);
  Entries entries;
  for (const KernelTime& time : times) entries.push_back({time, roofline.share(time)});
  if (!arguments.trace_file.empty()) {
    write_file(arguments.trace_file, {to_text(as_trace(entries)), "\n"});
  }
  if (arguments.json) {
    print_json(as_json(session.device(), roofline, entries));
  } else {
    print(session.device(), entries);
    print(roofline);
  }
  return Status::success;
}

}  // namespace pumice::cli
