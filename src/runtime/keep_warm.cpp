#include "runtime/keep_warm.h"

#include "kir/buffer.h"
#include "pumice/error.h"
#include "runtime/turns.h"

namespace pumice::runtime {
namespace {

/// Some 100 us on an H100: longer than the host takes to submit the next, and the most that a run
/// can be held up by.
constexpr int64_t dependent_steps = 40'000;

kir::Kernel busy_kernel() {
  kir::Builder k({.groups = 1, .threads = 1}, {});
  const kir::Buffer result = kir::Buffer::output(k, "result", DType::f32);
  const kir::Variable x(k.number(0, DType::f32));
  // A chaotic map, which no compiler can cut short.
  k.loop(dependent_steps, [&](const Sym&) { x.set(fma(x.get(), x.get(), x.get().like(-1.9))); });
  result.store(std::vector<kir::Element>{{0, x.get(), k.boolean(true)}});
  return k.finish();
}

}  // namespace

KeepWarm::KeepWarm(const OpenDevice& device, std::chrono::duration<double> time)
    : time_(std::chrono::duration_cast<Clock::duration>(time)),
      result_(device.device->allocate(device::granule, device::MemoryKind::device)),
      pipeline_(device.device->compile(busy_kernel(), device.target.features)) {
  const device::Command busy =
      device::Dispatch{pipeline_.get(), {{{result_.get(), 0, device::granule}, true}}};
  recording_ = device.device->record({&busy, 1});
  thread_ = std::thread([this] { work(); });
}

KeepWarm::~KeepWarm() {
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void KeepWarm::pause() {
  const std::scoped_lock lock(mutex_);
  until_ = {};
}

void KeepWarm::resume() {
  const std::scoped_lock lock(mutex_);
  until_ = Clock::now() + time_;
  changed_.notify_one();
}

void KeepWarm::work() {
  Usage usage;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return is_ending_ || Clock::now() < until_; });
      if (is_ending_) return;
    }
    try {
      const Turn turn(usage);  // which exit waits for
      recording_->run(device::Waiting::asleep);
    } catch (const Error&) {
      return;  // a device that has failed tells the next run too
    }
  }
}

}  // namespace pumice::runtime
