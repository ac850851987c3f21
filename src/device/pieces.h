// Buffers that are larger than one allocation, and running kernels whose arguments are split into
// windows: see kir/windows.h.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/transfers.h"
#include "device/device.h"

namespace pumice::device {

/// As Device::allocate, but of several allocations if `bytes` exceed `limits.piece_bytes()`. Such a
/// buffer has no `host()`, and a back end must see only its pieces.
std::unique_ptr<Buffer> allocate_in_pieces(Device& device, const Limits& limits, int64_t bytes,
                                           MemoryKind kind, const Needs& images = {});

/// The parts of `span` in each allocation that it touches, in order. There is at least one.
std::vector<Span> pieces_of(const Span& span);

/// The host's copies into a span in memory that it can reach, and out of one.
std::vector<Transfer> transfers_to(const Span& to, const std::byte* from);
std::vector<Transfer> transfers_from(const Span& from, std::byte* to);

/// The commands with an argument for each window, and with no span in more than one allocation.
std::vector<Command> with_windows(std::span<const Command> commands);

}  // namespace pumice::device
