#include "device/hazards.h"

#include <algorithm>
#include <map>

namespace pumice::device {
namespace {

/// A set of bytes.
class Ranges {
 public:
  bool overlaps(const Span& span) const {
    const auto next = ends_.upper_bound({span.buffer, span.offset});
    return next != ends_.end() && next->first.first == span.buffer &&
           next->second < span.offset + span.size;
  }

  void add(Span span) {
    while (overlaps(span)) {
      const auto other = ends_.upper_bound({span.buffer, span.offset});
      const int64_t end = std::max(span.offset + span.size, other->first.second);
      span.offset = std::min(span.offset, other->second);
      span.size = end - span.offset;
      ends_.erase(other);
    }
    ends_[{span.buffer, span.offset + span.size}] = span.offset;
  }

 private:
  std::map<std::pair<const Buffer*, int64_t>, int64_t> ends_;  // each range's end, to its start
};

}  // namespace

std::vector<Argument> accesses_of(const Command& command) {
  if (const auto* dispatch = std::get_if<Dispatch>(&command)) return dispatch->arguments;
  const Copy& copy = std::get<Copy>(command);
  return {{copy.from, false}, {copy.to, true}};
}

std::vector<bool> find_barriers(std::span<const Command> commands) {
  std::vector<bool> barriers;
  Ranges read;
  Ranges written;
  for (const Command& command : commands) {
    const std::vector<Argument> accesses = accesses_of(command);
    barriers.push_back(std::ranges::any_of(accesses, [&](const Argument& access) {
      return written.overlaps(access.span) || (access.is_written && read.overlaps(access.span));
    }));
    if (barriers.back()) read = written = {};
    for (const Argument& access : accesses) (access.is_written ? written : read).add(access.span);
  }
  return barriers;
}

}  // namespace pumice::device
