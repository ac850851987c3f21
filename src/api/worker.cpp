#include "api/worker.h"

#include <utility>

#include "base/interruption.h"
#include "base/process.h"
#include "pumice/error.h"

namespace pumice {

struct Pending::State {
  enum class Fate : uint8_t { open, sealed, cancelled };

  /// Says whether that is now its fate.
  bool decide(Fate wanted) {
    Fate found = Fate::open;
    return fate.compare_exchange_strong(found, wanted) || found == wanted;
  }

  void require_uncancelled() const {
    if (fate == Fate::cancelled) throw Error("the run was cancelled");
  }

  /// The job lets go of its tensors before anybody hears that it has ended.
  void carry_out(Worker::Job job, const std::atomic<bool>& cancels_all) {
    const auto check = [&] {
      if (cancels_all) decide(Fate::cancelled);
      require_uncancelled();
    };
    try {
      check();
      const Interruptible until_cancelled(check);
      std::vector<Data> results = job([this] {
        decide(Fate::sealed);
        require_uncancelled();
      });
      job = nullptr;
      promise.set_value(std::move(results));
    } catch (...) {
      job = nullptr;
      decide(Fate::sealed);
      promise.set_exception(std::current_exception());
    }
  }

  Origin origin;
  std::atomic<Fate> fate = Fate::open;
  std::promise<std::vector<Data>> promise;
  std::shared_future<std::vector<Data>> outputs = promise.get_future().share();
};

std::vector<Data> Pending::wait() const {
  const std::shared_future outputs = state_->outputs;
  while (!done()) {
    require_free_to_wait();
    check_interruption();
    outputs.wait_for(interruption_interval);
  }
  state_->require_uncancelled();
  return outputs.get();
}

bool Pending::done() const {
  state_->origin.require_here("this run was started");
  return state_->fate == State::Fate::cancelled ||
         state_->outputs.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

bool Pending::cancel() { return state_->decide(State::Fate::cancelled); }

Worker::~Worker() {
  if (!thread_.valid()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_ending_ = true;
  }
  changed_.notify_one();
  try {
    wait_interruptibly(thread_);
  } catch (...) {
    cancels_all_ = true;
    thread_.wait();
  }
}

Pending Worker::add(const std::function<Job()>& make) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.valid()) thread_ = std::async(std::launch::async, [this] { work(); });
  jobs_.emplace_back(make(), Pending(std::make_shared<Pending::State>()));
  changed_.notify_one();
  return jobs_.back().second;
}

void Worker::work() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_ending_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    auto [job, pending] = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    pending.state_->carry_out(std::exchange(job, nullptr), cancels_all_);
  }
}

}  // namespace pumice
