#include <algorithm>
#include <cmath>
#include <thread>

#include "commands.h"
#include "json.h"
#include "progress.h"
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
  int64_t dispatches = 0;

  double percentile(double percent) const {
    const double rank = std::ceil(percent / 100 * static_cast<double>(samples.size()));
    return samples[static_cast<size_t>(rank) - 1];
  }
};

/// Runs with the same inputs. State starts afresh each time, so that every run is the same work.
class Timer {
 public:
  Timer(Session& session, Feeds feeds, const Arguments& arguments)
      : session_(session),
        feeds_(std::move(feeds)),
        pause_ms_(arguments.pause_ms),
        has_state_(!arguments.options.state.empty()) {}

  double time_run() {
    if (has_state_) session_.reset_state();
    const Stopwatch watch;
    session_.run(feeds_);
    return watch.ms();
  }

  /// Fastest first.
  std::vector<double> sample_runs() {
    double run_ms = 0;
    for (const Stopwatch watch; run_ms == 0 || watch.ms() < settling_ms();) run_ms = time_request();
    std::vector<double> samples(sample_count(session_.device(), run_ms + pause_ms_));
    std::ranges::generate(samples, [&] { return time_request(); });
    std::ranges::sort(samples);
    return samples;
  }

 private:
  /// Under sparse requests an H100's clock starts to fall after 3 s, and has fallen by 10 s.
  double settling_ms() const {
    return pause_ms_ > 0 && is_gpu(session_.device()) ? 10'000 : warm_up_ms;
  }

  double time_request() {
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(pause_ms_));
    return time_run();
  }

  Session& session_;
  Feeds feeds_;
  double pause_ms_;
  bool has_state_;
};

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
          {"dispatches", timings.dispatches},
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
  Timer timer(session, typical_inputs(arguments, session), arguments);
  const Progress progress("timing");
  timings.first_run_ms = timer.time_run();
  timings.samples = timer.sample_runs();
  if (!is_reference(session.device())) {
    timings.dispatches = session.explain().dispatches;
    warm_up_on_device(session);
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
