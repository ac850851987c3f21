#include "base/process.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <atomic>

#include "base/error.h"

namespace pumice {
namespace {

std::atomic<int> forks = 0;
std::atomic<bool> is_exiting = false;
thread_local bool has_announced_exit = false;

int forks_so_far() {
#ifndef _WIN32
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks; });
#endif
  return forks;
}

}  // namespace

Origin::Origin() : forks_(forks_so_far()) {}

bool Origin::is_inherited() const { return forks_ != forks; }

void Origin::require_here(std::string_view what) const {
  require<DeviceError>(!is_inherited(),
                       "{} before this process was forked, and cannot be used in it. Fork before "
                       "the first use of pumice, or start processes anew (in Python, with "
                       "multiprocessing's 'spawn')",
                       what);
}

void announce_exit() {
  has_announced_exit = true;
  is_exiting = true;
}

void require_not_exiting() {
  require<DeviceError>(!is_exiting || has_announced_exit, "the process is exiting");
}

}  // namespace pumice
