// What a fork and the end of the process do to threads and drivers.
#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <string_view>
#include <utility>

namespace pumice {

/// The process in which something was made. A fork copies neither threads nor a driver's hold on
/// its device, so a child that used or destroyed such a thing would hang, or harm its parent.
class Origin {
 public:
  Origin();

  bool is_inherited() const;
  /// Throws DeviceError if it is inherited. `what` says what happened before the fork.
  void require_here(std::string_view what) const;

 private:
  int forks_;
};

/// Never destroys it: for what is inherited.
template <class T>
void abandon(T thing) {
  alignas(T) std::array<std::byte, sizeof(T)> grave;
  new (grave.data()) T(std::move(thing));
}

/// While it lives, `exit` waits before it takes a driver apart.
class AtWork {
 public:
  AtWork();
  AtWork(const AtWork&) = delete;
  AtWork& operator=(const AtWork&) = delete;
  ~AtWork();
};

/// Whether another thread has begun to exit. An AtWork that comes after that is not waited for.
bool is_exiting();
/// Throws DeviceError if so.
void require_not_exiting();

/// Comes before any use of a driver. Throws DeviceError if a fork came after the first, or if the
/// process is exiting.
void require_own_drivers();

/// Makes `exit` wait for work before it takes apart the driver of `device`, which is open.
void end_work_at_exit(const void* device);

}  // namespace pumice
