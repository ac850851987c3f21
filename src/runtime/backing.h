// The memory of a tensor that outlives a Program's run: a caller's Tensor, state, or what one
// segment hands to the next.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/arena.h"
#include "runtime/turns.h"

namespace pumice::runtime {

/// Whoever touches its contents must hold a Turn, or else be its only user.
class Backing {
 public:
  /// Its contents are unspecified. With no device, it is host memory for the reference.
  Backing(std::optional<OpenDevice> device, const Tenant& capacity);
  /// A buffer or else an image, in memory that is not ours. It cannot be used until `bind`.
  Backing(OpenDevice device, const Tenant& capacity, std::unique_ptr<device::Buffer> buffer,
          std::unique_ptr<device::Image> image);
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;
  ~Backing();

  const std::optional<OpenDevice>& device() const { return device_; }
  const Tenant& capacity() const { return capacity_; }
  bool can_hold(const Tenant& tenant) const;
  /// Throws InputError if it has no memory yet.
  const device::Span& span() const;
  bool is_bound() const { return !device_ || span_.size > 0; }
  /// Says that it has memory now, and where it starts in its buffer.
  void bind(int64_t offset);
  device::Buffer* foreign_buffer() const { return foreign_buffer_.get(); }
  device::Image* foreign_image() const { return foreign_image_.get(); }
  /// Above zero, and never the same for two pieces of memory.
  int64_t serial() const { return serial_; }
  Usage& usage() { return *usage_; }
  /// For the new memory of a tensor: whoever is in line for the old one is then in line for this.
  void succeed(const Backing& old) { usage_ = old.usage_; }

  /// These move the start of a buffer, or the part of an image that `tenant` describes.
  void write(const Array& bytes, const Tenant& tenant);
  void read(Array& bytes, const Tenant& tenant) const;
  void clear();
  /// Moves a buffer's first `kept` bytes to a larger one.
  void grow(int64_t bytes, int64_t kept);

 private:
  void run(const device::Command& command) const;

  std::optional<OpenDevice> device_;
  Tenant capacity_;
  int64_t serial_;
  Arena arena_;
  std::unique_ptr<device::Buffer> foreign_buffer_;
  std::unique_ptr<device::Image> foreign_image_;
  device::Span span_;
  Array host_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
};

/// Lends buffers, and takes each back when nobody else holds it. So repeated runs allocate nothing,
/// and meet the same few buffers, for which their recordings are ready.
class BufferPool {
 public:
  std::shared_ptr<Backing> lend(const std::optional<OpenDevice>& device, int64_t bytes);
  /// Lets go of the buffers that the last several runs have not asked for.
  void begin_run();

 private:
  struct Entry {
    std::shared_ptr<Backing> backing;
    int64_t last_run;
  };

  std::vector<Entry> entries_;
  int64_t runs_ = 0;
};

}  // namespace pumice::runtime
