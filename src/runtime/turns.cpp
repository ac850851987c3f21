#include "runtime/turns.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <array>

#include "base/error.h"
#include "base/interruption.h"
#include "base/lists.h"

namespace pumice::runtime {

using Places = std::vector<std::shared_ptr<PlaceInLine>>;

struct PlaceInLine {
  /// What it has yet to wait for.
  Places earlier;
  bool has_ended = false;
  std::condition_variable ended;
};

namespace {

/// Guards every Usage and place. A forked child finds it open, so that it can use the reference.
std::mutex& line_mutex() {
  static std::mutex* mutex = [] {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { mutex = new std::mutex(); });
#endif
    return new std::mutex();
  }();
  return *mutex;
}

/// Puts in the place of each that has ended what that had yet to wait for.
void drop_ended(Places& places) {
  for (size_t i = 0; i < places.size();) {
    if (places[i] && !places[i]->has_ended) {
      ++i;
      continue;
    }
    std::swap(places[i], places.back());
    const std::shared_ptr<PlaceInLine> ended = std::move(places.back());
    places.pop_back();
    if (!ended) continue;
    for (const auto& earlier : ended->earlier) add_unique(places, earlier);
  }
}

}  // namespace

Turn::Turn(std::span<Usage* const> reads, std::span<Usage* const> writes)
    : place_(std::make_shared<PlaceInLine>()) {
  for (const Usage* usage : reads) usage->require_here();
  for (const Usage* usage : writes) usage->require_here();
  const std::scoped_lock lock(line_mutex());
  Places& earlier = place_->earlier;
  for (const Usage* usage : reads) earlier.push_back(usage->write_);
  for (const Usage* usage : writes) {
    earlier = concatenated(std::move(earlier), usage->reads_);
    earlier.push_back(usage->write_);
  }
  drop_ended(earlier);
  for (Usage* usage : reads) {
    drop_ended(usage->reads_);
    usage->reads_.push_back(place_);
  }
  for (Usage* usage : writes) {
    usage->reads_.clear();
    usage->write_ = place_;
  }
}

Turn::Turn(Usage& usage) : Turn({}, std::array{&usage}) { wait(); }

Turn::~Turn() {
  const std::scoped_lock lock(line_mutex());
  drop_ended(place_->earlier);
  place_->has_ended = true;
  place_->ended.notify_all();
}

void Turn::wait() {
  std::unique_lock lock(line_mutex());
  Places& earlier = place_->earlier;
  for (drop_ended(earlier); !earlier.empty(); drop_ended(earlier)) {
    require_free_to_wait();
    PlaceInLine& other = *earlier.back();
    wait_interruptibly(other.ended, lock, [&] { return other.has_ended; });
  }
  // Counted first, so that either exit sees this turn or this turn sees the exit.
  work_.emplace();
  require_not_exiting();
}

}  // namespace pumice::runtime
