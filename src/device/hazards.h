// Finds the barriers that commands need, and the changes of state of their images, from the bytes
// that they read and write.
#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace pumice::device {

/// What an image is ready for.
enum class ImageState : uint8_t {
  undefined,  ///< Its contents are lost, as when its bytes have served something else.
  resting,    ///< As every recording finds it and leaves it.
  sampled,
  stored,
  copied_from,
  copied_to,
};

struct Transition {
  const Image* image;
  ImageState from;
  ImageState to;

  bool operator==(const Transition&) const = default;
};

/// Commands that may run at once, and what happens in the barrier before them.
struct Phase {
  std::vector<Transition> transitions;
  std::span<const Command> commands;
};

/// What a command reads and writes.
std::vector<Argument> accesses_of(const Command& command);

/// A phase ends where a command touches bytes that an earlier one in it does, and one of the two
/// writes them or changes their image's state. Reused memory counts like any other. If `serial`, a
/// phase has one command. The last phase has none: it puts the images that are left to rest.
std::vector<Phase> find_phases(std::span<const Command> commands, bool serial = false);

}  // namespace pumice::device
