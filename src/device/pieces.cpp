#include "device/pieces.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::device {
namespace {

struct SplitBuffer final : Buffer {
  std::byte* host() const override { return nullptr; }

  int64_t piece_bytes = 0;
  std::vector<std::unique_ptr<Buffer>> pieces;
};

/// As much of the start of `span` as is in one allocation.
Span first_piece(const Span& span) {
  const auto* split = dynamic_cast<const SplitBuffer*>(span.buffer);
  if (split == nullptr) return span;
  const int64_t offset = span.offset % split->piece_bytes;
  return {split->pieces.at(span.offset / split->piece_bytes).get(), offset,
          std::min(span.size, split->piece_bytes - offset), span.image};
}

Span only_piece(const Span& span) {
  const Span piece = first_piece(span);
  invariant(piece.size == span.size, "{} bytes that must be one piece lie in several", span.size);
  return piece;
}

/// A tensor below the top of its bucket may end before a window starts. The kernel then leaves
/// that window alone, and any memory can stand in.
Span window_of(const Span& span, int64_t window, int64_t bytes) {
  const int64_t start = window * bytes < span.size ? window * bytes : 0;
  return span.part(start, std::min(bytes, span.size - start));
}

void add(Dispatch dispatch, std::vector<Command>& commands) {
  const kir::Windows& windows = dispatch.pipeline->windows;
  std::vector<Argument> arguments;
  for (size_t i = 0; i < dispatch.arguments.size(); ++i) {
    const Argument& whole = dispatch.arguments[i];
    const int64_t count = windows.counts.empty() ? 1 : windows.counts[i];
    for (int64_t window = 0; window < count; ++window) {
      arguments.emplace_back(whole).span =
          only_piece(count == 1 ? whole.span : window_of(whole.span, window, windows.bytes));
    }
  }
  dispatch.arguments = std::move(arguments);
  commands.emplace_back(std::move(dispatch));
}

void add(const Copy& copy, std::vector<Command>& commands) {
  if (copy.from.image != nullptr || copy.to.image != nullptr) {
    commands.emplace_back(Copy{only_piece(copy.from), only_piece(copy.to), copy.texels});
    return;
  }
  int64_t done = 0;
  for (const Span& from : pieces_of(copy.from)) {
    const int64_t first = done;
    for (const Span& to : pieces_of(copy.to.part(first, from.size))) {
      commands.emplace_back(Copy{from.part(done - first, to.size), to});
      done += to.size;
    }
  }
}

void add(const Clear& clear, std::vector<Command>& commands) {
  for (const Span& piece : pieces_of(clear.span)) commands.emplace_back(Clear{piece});
}

}  // namespace

std::unique_ptr<Buffer> allocate_in_pieces(Device& device, const Limits& limits, int64_t bytes,
                                           MemoryKind kind, const Needs& images) {
  const int64_t most = limits.piece_bytes();
  if (bytes <= most) return device.allocate(bytes, kind, images);
  auto split = std::make_unique<SplitBuffer>();
  split->piece_bytes = most;
  for (int64_t left = bytes; left > 0; left -= most)
    split->pieces.push_back(device.allocate(std::min(left, most), kind, images));
  return split;
}

std::vector<Span> pieces_of(const Span& span) {
  std::vector<Span> pieces = {first_piece(span)};
  for (int64_t done = pieces[0].size; done < span.size; done += pieces.back().size)
    pieces.push_back(first_piece(span.part(done, span.size - done)));
  return pieces;
}

std::vector<Transfer> transfers_to(const Span& to, const std::byte* from) {
  return map_each(pieces_of(to), [&](const Span& piece) {
    return Transfer{piece.host(), std::exchange(from, from + piece.size),
                    static_cast<size_t>(piece.size)};
  });
}

std::vector<Transfer> transfers_from(const Span& from, std::byte* to) {
  return map_each(pieces_of(from), [&](const Span& piece) {
    return Transfer{std::exchange(to, to + piece.size), piece.host(),
                    static_cast<size_t>(piece.size)};
  });
}

std::vector<Command> with_windows(std::span<const Command> commands) {
  std::vector<Command> result;
  for (const Command& command : commands)
    std::visit([&](const auto& one) { add(one, result); }, command);
  return result;
}

}  // namespace pumice::device
