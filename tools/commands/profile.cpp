#include "commands.h"
#include "disk.h"
#include "json.h"
#include "setup.h"
#include "timing.h"

namespace pumice::cli {
namespace {

using Times = std::vector<KernelTime>;

/// Zero for a kernel too quick for the device's clock.
double per_second(double amount, const KernelTime& time) {
  return time.ms > 0 ? 1e3 * amount / time.ms : 0;
}
double gb_per_s(const KernelTime& time) { return per_second(time.bytes, time) / 1e9; }
double tflop_per_s(const KernelTime& time) { return per_second(time.flops, time) / 1e12; }

double total_ms(const Times& times) {
  double total = 0;
  for (const KernelTime& time : times) total += time.ms;
  return total;
}

Json as_json(const KernelTime& time) {
  return {{"name", time.kernel.name},   {"variant", time.kernel.variant},
          {"nodes", time.kernel.nodes}, {"ms", time.ms},
          {"bytes", time.bytes},        {"flops", time.flops},
          {"gb_per_s", gb_per_s(time)}, {"tflop_per_s", tflop_per_s(time)}};
}

Json as_json(const DeviceInfo& device, const Times& times) {
  Json kernels = Json::array();
  for (const KernelTime& time : times) kernels.push_back(as_json(time));
  return {{"device", device.name}, {"total_ms", total_ms(times)}, {"kernels", kernels}};
}

/// Chrome's trace event format, which counts microseconds. The kernels are laid end to end.
Json as_trace(const Times& times) {
  Json events = Json::array();
  double start_ms = 0;
  for (const KernelTime& time : times) {
    events.push_back({{"name", time.kernel.name},
                      {"cat", time.kernel.variant},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", 1e3 * start_ms},
                      {"dur", 1e3 * time.ms},
                      {"args", as_json(time)}});
    start_ms += time.ms;
  }
  return {{"traceEvents", events}};
}

void print(const DeviceInfo& device, const Times& times) {
  const double total = total_ms(times);
  std::vector<Row> rows = {{"#", "kernel", "variant", "us", "share", "GB/s", "TFLOP/s", "nodes"}};
  for (const KernelTime& time : times) {
    rows.push_back({std::to_string(rows.size() - 1), time.kernel.name, time.kernel.variant,
                    fmt::format("{:.1f}", 1e3 * time.ms),
                    fmt::format("{:.1f}%", total > 0 ? 100 * time.ms / total : 0),
                    fmt::format("{:.1f}", gb_per_s(time)),
                    time.flops > 0 ? fmt::format("{:.3f}", tflop_per_s(time)) : "",
                    abridge(time.kernel.nodes)});
  }
  print_table("><<>>>><", rows);
  print_line(
      fmt::format("\n{:.3f} ms in all on {}, with each kernel timed alone", total, device.name));
}

}  // namespace

Status profile(const Arguments& arguments) {
  Session session = open_session(arguments);
  require_kernels(session);
  session.run(typical_inputs(arguments, session));
  const double run_ms = session.time_on_device(1).resident_ms;
  warm_up_on_device(session, run_ms);
  const Times times = session.profile(sample_count(session.device(), run_ms));
  if (!arguments.trace_file.empty())
    write_file(arguments.trace_file, {to_text(as_trace(times)), "\n"});
  if (arguments.json) {
    print_json(as_json(session.device(), times));
  } else {
    print(session.device(), times);
  }
  return Status::success;
}

}  // namespace pumice::cli
