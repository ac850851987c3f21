#include "device/opencl/recording.h"

#include <algorithm>

#include "base/lists.h"
#include "device/lost.h"
#include "device/opencl/resources.h"
#include "device/opencl/steps.h"
#include "device/pieces.h"
#include "device/pooling.h"

namespace pumice::device::opencl {
namespace {

cl_ulong nanoseconds(const Owned<cl_event>& event, cl_profiling_info moment) {
  cl_ulong time = 0;
  check(api().GetEventProfilingInfo(event.get(), moment, sizeof(time), &time, nullptr),
        "reading timestamps");
  return time;
}

class OpenclRecording final : public Recording {
 public:
  OpenclRecording(std::shared_ptr<Context> context, std::span<const Command> commands,
                  Timing timing)
      : context_(std::move(context)),
        pool_(context_, pool_bytes(commands)),
        queue_(context_->queue(timing != Timing::none)) {
    for (const Command& command : commands) {
      const size_t first = steps_.size();
      for (const Command& part : with_windows(with_pool({&command, 1}, pool_)))
        steps_.push_back(step_for(part));
      if (timing == Timing::each) timed_.push_back({first, steps_.size() - 1});
      dispatches_ += std::holds_alternative<Dispatch>(command) ? 1 : 0;
    }
    if (timing == Timing::whole && !steps_.empty()) timed_.push_back({0, steps_.size() - 1});
    time_count_ = timing == Timing::whole ? 1 : timed_.size();
    for (const Stretch& stretch : timed_) {
      events_[stretch.first];
      events_[stretch.last];
    }
  }

  /// How the thread waits is the driver's choice.
  void run(Waiting /*waiting*/) override {
    if (context_->is_lost()) fail_as_lost("earlier");
    cl_int result = CL_SUCCESS;
    for (size_t i = 0; i < steps_.size() && result == CL_SUCCESS; ++i) result = enqueue(i);
    // Even after a failure: the steps before it use memory that the caller is about to free.
    context_->finish(queue_);
    check(result, "starting a run");
  }

  std::vector<double> times() const override {
    std::vector<double> milliseconds = map_each(timed_, [&](const Stretch& stretch) {
      const cl_ulong start = nanoseconds(events_.at(stretch.first), CL_PROFILING_COMMAND_START);
      const cl_ulong end = nanoseconds(events_.at(stretch.last), CL_PROFILING_COMMAND_END);
      return static_cast<double>(end - start) / 1e6;
    });
    milliseconds.resize(time_count_);
    return milliseconds;
  }

  /// The queue lets no dispatch start before the last has ended.
  int64_t barriers() const override { return std::max<int64_t>(dispatches_ - 1, 0); }

 private:
  /// Steps that are timed together.
  struct Stretch {
    size_t first;
    size_t last;
  };

  cl_int enqueue(size_t step) {
    const auto wanted = events_.find(step);
    if (wanted == events_.end()) return steps_[step](queue_, nullptr);
    cl_event event = nullptr;
    const cl_int result = steps_[step](queue_, &event);
    wanted->second.reset(event);
    return result;
  }

  std::shared_ptr<Context> context_;
  DeviceBuffer pool_;
  cl_command_queue queue_;
  std::vector<Step> steps_;
  std::vector<Stretch> timed_;
  std::map<size_t, Owned<cl_event>> events_;  // by step, of the last run
  size_t time_count_ = 0;
  int64_t dispatches_ = 0;
};

}  // namespace

std::unique_ptr<Recording> record_commands(const std::shared_ptr<Context>& context,
                                           std::span<const Command> commands, Timing timing) {
  return std::make_unique<OpenclRecording>(context, commands, timing);
}

}  // namespace pumice::device::opencl
