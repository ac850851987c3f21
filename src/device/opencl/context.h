// An open device, and its queues.
#pragma once

#include <atomic>

#include "device/opencl/adapter.h"

namespace pumice::device::opencl {

/// Any thread may use it: every OpenCL call but clSetKernelArg allows that.
class Context {
 public:
  explicit Context(Adapter adapter);

  const Adapter& adapter() const { return adapter_; }
  const Target& target() const { return adapter_.description.target; }
  cl_context handle() const { return handle_.get(); }
  /// Each runs its commands in order. Timing slows a queue down, so it has one of its own.
  cl_command_queue queue(bool is_timed = false) const {
    return is_timed ? timed_queue_.get() : queue_.get();
  }

  bool is_lost() const { return is_lost_; }
  /// Waits for all that is in the queue. OpenCL has no error for a lost device, so any failure of
  /// this but a lack of memory counts as one.
  void finish(cl_command_queue queue);

 private:
  Adapter adapter_;
  Owned<cl_context> handle_;
  Owned<cl_command_queue> queue_;
  Owned<cl_command_queue> timed_queue_;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace pumice::device::opencl
