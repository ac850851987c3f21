// All that the runtime needs of a back end: memory, compiled kernels, and recorded runs of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "device/disk_cache.h"
#include "kir/kernel.h"
#include "target/target.h"

namespace pumice::device {

/// Kernels read whole vectors of so many bytes, so each buffer's size is a multiple of it.
constexpr int64_t granule = 16;

enum class MemoryKind : uint8_t {
  device,
  mapped,    ///< On the device, and where the device allows that, the host can write it.
  upload,    ///< The host writes it, and copies read it.
  download,  ///< Copies write it, and the host reads it through its cache.
};

constexpr bool is_host_memory(MemoryKind kind) {
  return kind == MemoryKind::upload || kind == MemoryKind::download;
}

class Buffer {
 public:
  virtual ~Buffer() = default;
  /// Its memory, or null if the host cannot reach it.
  virtual std::byte* host() const = 0;
};

class Image;

/// A part of a buffer, and the image that lies in those bytes if one is meant. Both must outlive
/// the last run of every recording that uses them. An image in memory of its own has no buffer.
struct Span {
  const Buffer* buffer = nullptr;
  int64_t offset = 0;
  int64_t size = 0;
  const Image* image = nullptr;

  Span part(int64_t start, int64_t length) const { return {buffer, offset + start, length}; }
  std::byte* host() const { return buffer->host() + offset; }
  bool operator==(const Span&) const = default;
};

/// Width, height and depth, in texels.
using Extents = std::array<int64_t, 3>;

struct ImageType {
  Storage storage;
  DType dtype;  ///< Of each of a texel's four lanes.
  Extents extents;

  auto operator<=>(const ImageType&) const = default;
};

/// What an image asks of the memory that it will lie in.
struct Needs {
  int64_t bytes = 0;
  int64_t alignment = 1;
  uint32_t memory_types = ~0U;  ///< One bit for each that will do.
  /// It only has a place there: its bytes are its own, or those of a like image at that place.
  bool is_apart = false;
};

/// Images may share bytes with each other and with buffers. A recording that starts on an image by
/// writing it loses what it held, and an image must be written before it is read.
class Image {
 public:
  virtual ~Image() = default;
  virtual Needs needs() const = 0;
  /// Once, before any use. The buffer must have been allocated for its needs.
  virtual void bind(const Span& memory) = 0;
};

/// Workgroups along two axes.
using Grid = std::array<int64_t, 2>;

/// A compiled kernel. These members are what every back end needs to know of its source.
class Pipeline {
 public:
  Pipeline() = default;
  explicit Pipeline(const kir::Kernel& kernel)
      : grid{kernel.grid_x, kernel.grid_y}, pooled(kernel.pooled), windows(kernel.windows) {}
  virtual ~Pipeline() = default;

  /// A grid is cut across its longer side.
  int64_t max_parts() const { return std::max<int64_t>({grid[0], grid[1], 1}); }

  Grid grid = {1, 1};
  /// A Dispatch lists these inputs like the others; the back end copies them.
  std::vector<kir::PooledInput> pooled;
  /// A Dispatch lists each of these arguments once; the back end cuts it up.
  kir::Windows windows;
};

struct Argument {
  Span span;
  bool is_written;
  /// Other kernels write other elements of the same span, and may do so at the same time.
  bool is_shared = false;
  /// It is an image of which an earlier recording wrote a part, and that part must be kept.
  bool is_resumed = false;
};

/// One of `count` shares of a grid's workgroups, all about equal.
struct Part {
  int64_t index = 0;
  int64_t count = 1;
};

struct Dispatch {
  const Pipeline* pipeline;
  std::vector<Argument> arguments;
  /// Its estimated time, as a share of the longest that a submit should take.
  double load = 0;
  Part part = {};
};

/// At most one side is an image. The other then holds its first `texels`, with no gaps.
struct Copy {
  Span from;
  Span to;
  Extents texels = {};
};

/// Writes zeros.
struct Clear {
  Span span;
};

using Command = std::variant<Dispatch, Copy, Clear>;

enum class Timing : uint8_t {
  none,
  whole,  ///< One time, for all commands.
  each,   ///< One time per command. They then run one after the other.
};

enum class Waiting : uint8_t {
  eager,  ///< Spends a core on seeing the end sooner.
  asleep,
};

/// Commands, ready to be replayed. They behave as if run in order: the back end finds the barriers
/// that this takes from the spans. One thread at a time may use a recording.
class Recording {
 public:
  virtual ~Recording() = default;
  /// Submits, and waits until the host can read the results.
  virtual void run(Waiting waiting = Waiting::eager) = 0;  // NOLINT(google-default-arguments)
  /// What the last run took on the device, in milliseconds.
  virtual std::vector<double> times() const = 0;
  /// The barriers between one dispatch and another.
  virtual int64_t barriers() const = 0;
};

/// Any thread may call these. What they return keeps the device alive.
// NOLINTBEGIN(google-default-arguments)
class Device {
 public:
  virtual ~Device() = default;
  virtual const Target& target() const = 0;
  /// If so, it stays so: all that was made on it is useless, and only a new one can work.
  virtual bool is_lost() const { return false; }
  /// `images` is what all those that will lie in it need together; its size is not looked at.
  virtual std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind,
                                           const Needs& images = {}) = 0;
  /// With no memory yet.
  virtual std::unique_ptr<Image> create_image(const ImageType& type) = 0;
  /// `features` are those of the target that the user has not hidden.
  virtual std::unique_ptr<Pipeline> compile(const kir::Kernel& kernel, const Features& features,
                                            const DiskCache& cache = {}) = 0;
  virtual std::unique_ptr<Recording> record(std::span<const Command> commands,
                                            Timing timing = Timing::none) = 0;
};
// NOLINTEND(google-default-arguments)

}  // namespace pumice::device
