// All that the runtime needs of a back end: memory, compiled kernels, and recorded runs of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "kir/kernel.h"
#include "target/target.h"

namespace pumice::device {

enum class MemoryKind : uint8_t {
  device,
  upload,    ///< The host writes it, and copies read it.
  download,  ///< Copies write it, and the host reads it through its cache.
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  /// Its memory, unless it is of the `device` kind.
  virtual std::byte* host() const = 0;
};

/// A part of a buffer, which must outlive every recording that uses it.
struct Span {
  const Buffer* buffer = nullptr;
  int64_t offset = 0;
  int64_t size = 0;

  Span part(int64_t start, int64_t length) const { return {buffer, offset + start, length}; }
  std::byte* host() const { return buffer->host() + offset; }
};

/// A compiled kernel, with its grid.
class Pipeline {
 public:
  virtual ~Pipeline() = default;
};

struct Argument {
  Span span;
  bool is_written;
};

struct Dispatch {
  const Pipeline* pipeline;
  std::vector<Argument> arguments;
};

struct Copy {
  Span from;
  Span to;
};

using Command = std::variant<Dispatch, Copy>;

enum class Timing : uint8_t {
  none,
  whole,  ///< One time, for all commands.
  each,   ///< One time per command. They then run one after the other.
};

/// Commands, ready to be replayed. They behave as if run in order: the back end finds the barriers
/// that this takes from the spans. One thread at a time may use a recording.
class Recording {
 public:
  virtual ~Recording() = default;
  /// Submits, and waits until the host can read the results.
  virtual void run() = 0;
  /// What the last run took on the device, in milliseconds.
  virtual std::vector<double> times() const = 0;
  /// The barriers between one dispatch and another.
  virtual int64_t barriers() const = 0;
};

/// Any thread may call these. What they return keeps the device alive.
class Device {
 public:
  virtual ~Device() = default;
  virtual const Target& target() const = 0;
  virtual std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind) = 0;
  /// `features` are those of the target that the user has not hidden.
  virtual std::unique_ptr<Pipeline> compile(const kir::Kernel& kernel,
                                            const Features& features) = 0;
  virtual std::unique_ptr<Recording> record(std::span<const Command> commands,
                                            Timing timing = Timing::none) = 0;
};

}  // namespace pumice::device
