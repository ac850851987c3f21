#include "runtime/turns.h"

#include <mutex>

#include "base/lists.h"

namespace pumice::runtime {
namespace {

bool has_ended(const std::shared_future<void>& turn) {
  return !turn.valid() || turn.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

}  // namespace

Turn::Turn(const std::vector<Usage*>& reads, const std::vector<Usage*>& writes) {
  const std::shared_future<void> own = ended_.get_future().share();
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  for (const Usage* usage : reads) earlier_.push_back(usage->write_);
  for (const Usage* usage : writes) {
    earlier_ = concatenated(std::move(earlier_), usage->reads_);
    earlier_.push_back(usage->write_);
  }
  std::erase_if(earlier_, has_ended);
  for (Usage* usage : reads) {
    std::erase_if(usage->reads_, has_ended);
    usage->reads_.push_back(own);
  }
  for (Usage* usage : writes) {
    usage->reads_.clear();
    usage->write_ = own;
  }
}

Turn::~Turn() {
  wait();
  ended_.set_value();
}

void Turn::wait() const {
  for (const std::shared_future<void>& turn : earlier_) turn.wait();
}

}  // namespace pumice::runtime
