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

/// From now on, only this thread may work.
void announce_exit();
/// Throws DeviceError on the others.
void require_not_exiting();

}  // namespace pumice
