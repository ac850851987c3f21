#include "device/hazards.h"

#include <algorithm>
#include <map>

#include "base/lists.h"

namespace pumice::device {
namespace {

/// What a span's offsets count in.
const void* memory_of(const Span& span) {
  return span.buffer != nullptr ? static_cast<const void*>(span.buffer) : span.image;
}

bool overlap(const Span& a, const Span& b) {
  return memory_of(a) == memory_of(b) && a.offset < b.offset + b.size &&
         b.offset < a.offset + a.size;
}

/// A set of bytes.
class Ranges {
 public:
  bool overlaps(const Span& span) const {
    const auto next = ends_.upper_bound({memory_of(span), span.offset});
    return next != ends_.end() && next->first.first == memory_of(span) &&
           next->second < span.offset + span.size;
  }

  void add(Span span) {
    while (overlaps(span)) {
      const auto other = ends_.upper_bound({memory_of(span), span.offset});
      const int64_t end = std::max(span.offset + span.size, other->first.second);
      span.offset = std::min(span.offset, other->second);
      span.size = end - span.offset;
      ends_.erase(other);
    }
    ends_[{memory_of(span), span.offset + span.size}] = span.offset;
  }

 private:
  std::map<std::pair<const void*, int64_t>, int64_t> ends_;  // each range's end, to its start
};

ImageState state_for(const Command& command, const Argument& access) {
  if (std::holds_alternative<Dispatch>(command))
    return access.is_written ? ImageState::stored : ImageState::sampled;
  return access.is_written ? ImageState::copied_to : ImageState::copied_from;
}

class Tracker {
 public:
  explicit Tracker(bool serial) : serial_(serial) {}

  void add(const Command& command) {
    const std::vector<Argument> accesses = accesses_of(command);
    const auto must_wait = [&](const Argument& access) { return conflicts(command, access); };
    if (phases_.empty() || serial_ || std::ranges::any_of(accesses, must_wait)) {
      phases_.push_back({{}, {&command, 0}});
      read_ = written_ = {};
      shared_.clear();
    }
    Phase& phase = phases_.back();
    phase.commands = {phase.commands.data(), phase.commands.size() + 1};
    for (const Argument& access : accesses) {
      (access.is_written ? written_ : read_).add(access.span);
      if (access.is_shared) shared_.push_back(access.span);
      if (access.is_written) forget_images_under(access.span);
      if (access.span.image != nullptr) prepare_image(access, state_for(command, access));
    }
  }

  std::vector<Phase> finish() && {
    Phase& last = phases_.emplace_back();
    for (const auto& [span, state] : images_)
      last.transitions.push_back({span.image, state, ImageState::resting});
    return std::move(phases_);
  }

 private:
  struct Tracked {
    Span span;
    ImageState state;
  };

  bool conflicts(const Command& command, const Argument& access) const {
    if (access.is_shared && contains(shared_, access.span)) return false;
    if (written_.overlaps(access.span)) return true;
    if (!read_.overlaps(access.span)) return false;
    if (access.is_written) return true;
    if (access.span.image == nullptr) return false;
    const auto image = std::ranges::find(images_, access.span, &Tracked::span);
    return image != images_.end() && image->state != state_for(command, access);
  }

  void forget_images_under(const Span& span) {
    std::erase_if(images_, [&](const Tracked& other) {
      return other.span.image != span.image && overlap(other.span, span);
    });
  }

  /// Nothing else in this phase has touched the image, so the phase's barrier can change it.
  void prepare_image(const Argument& access, ImageState wanted) {
    auto image = std::ranges::find(images_, access.span, &Tracked::span);
    if (image == images_.end()) {
      const bool starts_anew = access.is_written && !access.is_resumed;
      const ImageState found = starts_anew ? ImageState::undefined : ImageState::resting;
      image = images_.insert(images_.end(), {access.span, found});
    }
    if (image->state == wanted) return;
    phases_.back().transitions.push_back({access.span.image, image->state, wanted});
    image->state = wanted;
  }

  bool serial_;
  std::vector<Phase> phases_;
  /// Those that have been used, and still have their bytes.
  std::vector<Tracked> images_;
  // Since the last barrier.
  Ranges read_;
  Ranges written_;
  std::vector<Span> shared_;
};

}  // namespace

std::vector<Argument> accesses_of(const Command& command) {
  if (const auto* dispatch = std::get_if<Dispatch>(&command)) return dispatch->arguments;
  if (const auto* clear = std::get_if<Clear>(&command)) return {{clear->span, true}};
  const Copy& copy = std::get<Copy>(command);
  return {{copy.from, false}, {copy.to, true}};
}

std::vector<Phase> find_phases(std::span<const Command> commands, bool serial) {
  Tracker tracker(serial);
  for (const Command& command : commands) tracker.add(command);
  return std::move(tracker).finish();
}

}  // namespace pumice::device
