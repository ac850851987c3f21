#include <algorithm>
#include <cmath>

#include "commands.h"
#include "json.h"
#include "setup.h"
#include "timing.h"

namespace pumice::cli {
namespace {

struct Timings {
  double load_ms = 0;
  double first_run_ms = 0;
  /// With host arrays in and out, fastest first.
  std::vector<double> samples;
  /// The cpu device has none.
  std::optional<DeviceTime> on_device;

  double percentile(double percent) const {
    const double rank = std::ceil(percent / 100 * static_cast<double>(samples.size()));
    return samples[static_cast<size_t>(rank) - 1];
  }
};

double time_run(Session& session, const Feeds& feeds) {
  const Stopwatch watch;
  session.run(feeds);
  return watch.ms();
}

std::vector<double> sample_runs(Session& session, const Feeds& feeds) {
  double run_ms = 0;
  for (const Stopwatch watch; run_ms == 0 || watch.ms() < warm_up_ms;) {
    run_ms = time_run(session, feeds);
  }
  std::vector<double> samples(sample_count(session.device(), run_ms));
  std::ranges::generate(samples, [&] { return time_run(session, feeds); });
  std::ranges::sort(samples);
  return samples;
}

bool leaves_tensor_cores_idle(Session& session) {
  const std::vector<std::string>& features = session.device().features;
  const std::vector<KernelInfo> kernels = session.explain().kernels;
  const auto is_used = [&](std::string_view variant) {
    return std::ranges::any_of(kernels,
                               [&](const auto& k) { return k.variant.starts_with(variant); });
  };
  return std::ranges::count(features, "coopmat") > 0 && is_used("fma") && !is_used("coopmat");
}

void give_advice(Session& session, const Options& options) {
  if (is_reference(session.device())) return;
  if (options.precision == Precision::model && leaves_tensor_cores_idle(session)) {
    tell("fp32 leaves this device's tensor cores idle; try --precision fp16");
  }
  const std::string forced = environment("PUMICE_VALIDATE");
  if (options.validate || (!forced.empty() && forced != "0")) {
    tell("validation is on, and its cost is in these times");
  }
}

Json as_json(const DeviceInfo& device, const Timings& timings) {
  const std::optional<DeviceTime>& on_device = timings.on_device;
  return {{"device", device.name},
          {"driver", device.driver},
          {"samples", timings.samples.size()},
          {"load_ms", timings.load_ms},
          {"first_run_ms", timings.first_run_ms},
          {"median_ms", timings.percentile(50)},
          {"p99_ms", timings.percentile(99)},
          {"resident_ms", on_device ? Json(on_device->resident_ms) : Json()},
          {"gpu_ms", on_device ? Json(on_device->gpu_ms) : Json()}};
}

void print(const DeviceInfo& device, const Timings& timings) {
  const auto ms = [](double value) { return fmt::format("{:.3f} ms", value); };
  std::vector<Row> rows = {
      {"load", ms(timings.load_ms), "reading the model and opening a session"},
      {"first run", ms(timings.first_run_ms), "with whatever was left to compile"},
      {"median", ms(timings.percentile(50)), "host arrays in and out"},
      {"p99", ms(timings.percentile(99)), "host arrays in and out"}};
  if (const auto& on_device = timings.on_device) {
    rows.push_back({"resident", ms(on_device->resident_ms), "tensors stay on the device"});
    rows.push_back({"gpu", ms(on_device->gpu_ms), "by the device's own clock"});
  }
  print_line(fmt::format("{}, {} samples", device.name, timings.samples.size()));
  print_table("<><", rows);
}

}  // namespace

Status bench(const Arguments& arguments) {
  const Stopwatch loading;
  Session session = open_session(arguments);
  Timings timings = {loading.ms()};
  const Feeds feeds = typical_inputs(arguments, session);
  timings.first_run_ms = time_run(session, feeds);
  timings.samples = sample_runs(session, feeds);
  if (!is_reference(session.device())) {
    warm_up_on_device(session, timings.percentile(50));
    timings.on_device = session.time_on_device(static_cast<int>(timings.samples.size()));
  }
  give_advice(session, arguments.options);
  if (arguments.json) {
    print_json(as_json(session.device(), timings));
  } else {
    print(session.device(), timings);
  }
  return Status::success;
}

}  // namespace pumice::cli
