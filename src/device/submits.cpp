#include "device/submits.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/interruption.h"
#include "device/hazards.h"
#include "device/pooling.h"

namespace pumice::device {
namespace {

class Cutter {
 public:
  void add(const Command& command) {
    const auto* whole = std::get_if<Dispatch>(&command);
    if (whole == nullptr) {
      lists_.back().push_back(command);
      return;
    }
    const auto most = static_cast<double>(whole->pipeline->max_parts());
    const double parts = std::clamp(std::ceil(whole->load), 1.0, most);
    Dispatch part = *whole;
    part.load /= parts;
    for (part.part = {0, std::llround(parts)}; part.part.index < part.part.count; ++part.part.index)
      add_part(part);
  }

  std::vector<std::vector<Command>> finish() && { return std::move(lists_); }

 private:
  void add_part(Dispatch dispatch) {
    if (load_ > 0 && load_ + dispatch.load > 1) {
      lists_.emplace_back();
      load_ = 0;
      begun_.merge(written_);
    }
    load_ += dispatch.load;
    for (Argument& argument : dispatch.arguments) {
      if (!argument.is_written || argument.span.image == nullptr) continue;
      argument.is_resumed = begun_.contains(argument.span.image);
      written_.insert(argument.span.image);
    }
    lists_.back().emplace_back(std::move(dispatch));
  }

  std::vector<std::vector<Command>> lists_{1};
  double load_ = 0;
  // The images that the last list writes, and those that the lists before it do.
  std::set<const Image*> written_;
  std::set<const Image*> begun_;
};

}  // namespace

std::vector<std::vector<Command>> cut_by_load(std::span<const Command> commands) {
  Cutter cutter;
  for (const Command& command : commands) cutter.add(command);
  return std::move(cutter).finish();
}

Workgroups workgroups_of(const Part& part, const Grid& grid) {
  const size_t axis = grid[0] >= grid[1] ? 0 : 1;
  Workgroups share = {{}, grid};
  share.first.at(axis) = grid.at(axis) * part.index / part.count;
  share.count.at(axis) = grid.at(axis) * (part.index + 1) / part.count - share.first.at(axis);
  return share;
}

Submits::Submits(Device& device, std::span<const Command> commands, Timing timing,
                 const std::function<bool(const Argument&)>& is_watched)
    : timing_(timing) {
  const auto has_watched_access = [&](const Command& command) {
    return is_watched && std::ranges::any_of(accesses_of(command), is_watched);
  };
  for (const std::vector<Command>& list : cut_by_load(commands)) {
    check_interruption();
    const auto* first = list.empty() ? nullptr : std::get_if<Dispatch>(list.data());
    submits_.push_back({device.record(list, timing), std::ranges::any_of(list, has_watched_access),
                        first != nullptr && first->part.index > 0});
    bytes_ += pool_bytes(list);
  }
}

void Submits::run(Waiting waiting) { run_watched(nullptr, waiting); }

void Submits::run_watched(const std::function<void()>& before, Waiting waiting) {
  for (const Submit& submit : submits_) {
    if (submits_.size() > 1) check_interruption();
    if (before && submit.is_watched) before();
    submit.recording->run(waiting);
  }
}

std::vector<double> Submits::times() const {
  std::vector<double> all;
  for (const Submit& submit : submits_) {
    const std::vector<double> own = submit.recording->times();
    const bool adds = !all.empty() && (submit.continues || timing_ == Timing::whole);
    if (adds) all.back() += own.at(0);
    all.insert(all.end(), own.begin() + (adds ? 1 : 0), own.end());
  }
  return all;
}

int64_t Submits::barriers() const {
  int64_t count = -1;
  for (const Submit& submit : submits_)
    count += submit.recording->barriers() + (submit.continues ? 0 : 1);
  return count;
}

}  // namespace pumice::device
