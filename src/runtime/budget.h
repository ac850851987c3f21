// The device memory that a Session may hold.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace pumice::runtime {

/// Any thread may use it.
class Budget : public std::enable_shared_from_this<Budget> {
 public:
  /// Its bytes go back to the budget with its last copy.
  using Charge = std::shared_ptr<const void>;

  /// `name` says in a message where the limit comes from.
  Budget(int64_t limit, std::string name) : limit_(limit), name_(std::move(name)) {}

  /// Throws OutOfMemoryError if there is no room.
  Charge charge(int64_t bytes);

  int64_t limit() const { return limit_; }
  int64_t room() const { return limit_ - used_; }

 private:
  int64_t limit_;
  std::string name_;
  std::atomic<int64_t> used_ = 0;
};

}  // namespace pumice::runtime
