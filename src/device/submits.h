// A long list of commands as several submits. Systems reset a GPU that spends from half a second to
// two on one, and a run can only be stopped between two.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "device/device.h"

namespace pumice::device {

/// The commands in order, in lists whose loads add up to 1 at most. A dispatch of more than that is
/// cut into parts, as far as its pipeline allows.
std::vector<std::vector<Command>> cut_by_load(std::span<const Command> commands);

struct Workgroups {
  Grid first;
  Grid count;
};

Workgroups workgroups_of(const Part& part, const Grid& grid);

/// Behaves as one recording of all the commands, and can be interrupted between its submits.
class Submits final : public Recording {
 public:
  /// `is_watched` picks the accesses that `run_watched` tells of.
  Submits(Device& device, std::span<const Command> commands, Timing timing = Timing::none,
          const std::function<bool(const Argument&)>& is_watched = nullptr);

  void run(Waiting waiting = Waiting::eager) override;  // NOLINT(google-default-arguments)
  /// Calls `before`, if set, ahead of each submit with a watched access. It may throw.
  void run_watched(const std::function<void()>& before, Waiting waiting = Waiting::eager);
  std::vector<double> times() const override;
  /// A cut counts as one.
  int64_t barriers() const override;
  /// The device memory that its recordings hold.
  int64_t bytes() const { return bytes_; }

 private:
  struct Submit {
    std::unique_ptr<Recording> recording;
    bool is_watched = false;
    /// Its first command is a later part of the dispatch that ended the submit before.
    bool continues = false;
  };

  Timing timing_;
  std::vector<Submit> submits_;
  int64_t bytes_ = 0;
};

}  // namespace pumice::device
