#include "runtime/backing.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "device/pieces.h"

namespace pumice::runtime {
namespace {

using device::MemoryKind;

/// Enough for a caller that keeps a few results while it asks for more, at a few sizes.
constexpr int64_t idle_runs = 16;

int64_t next_serial() {
  static std::atomic<int64_t> last = 0;
  return ++last;
}

device::Extents texels_of(const Tenant& tenant) {
  return tenant.image ? tenant.image->extents : device::Extents();
}

}  // namespace

Backing::Backing(std::optional<OpenDevice> device, const Tenant& capacity)
    : device_(std::move(device)), capacity_(capacity), serial_(next_serial()) {
  if (!device_) {
    host_ = Array(DType::u8, {capacity.bytes});
    return;
  }
  arena_ = Arena::in_order(*device_, {&capacity, 1});
  span_ = arena_[0];
}

Backing::Backing(OpenDevice device, const Tenant& capacity, std::unique_ptr<device::Buffer> buffer,
                 std::unique_ptr<device::Image> image)
    : device_(std::move(device)),
      capacity_(capacity),
      serial_(next_serial()),
      foreign_buffer_(std::move(buffer)),
      foreign_image_(std::move(image)) {}

Backing::~Backing() {
  if (!usage_->is_inherited()) return;
  abandon(std::move(arena_));
  abandon(std::move(foreign_buffer_));
  abandon(std::move(foreign_image_));
}

void Backing::bind(int64_t offset) {
  span_ = {foreign_buffer(), offset, whole_granules(capacity_.bytes), foreign_image()};
}

bool Backing::can_hold(const Tenant& tenant) const {
  return capacity_.image
             ? std::ranges::equal(texels_of(tenant), texels_of(capacity_), std::less_equal())
             : tenant.bytes <= capacity_.bytes;
}

const device::Span& Backing::span() const {
  require<InputError>(is_bound(), "the tensor has no memory yet: bind it first");
  return span_;
}

void Backing::write(const Array& bytes, const Tenant& tenant) {
  if (!device_) {
    std::copy_n(bytes.data(), tenant.bytes, host_.mutable_data());
  } else if (tenant.bytes > 0) {
    const auto staging = device::allocate_in_pieces(*device_->device, device_->target.limits,
                                                    tenant.bytes, MemoryKind::upload);
    copy_all(device::transfers_to({staging.get(), 0, tenant.bytes}, bytes.data()));
    const device::Span to = tenant.image ? span() : span().part(0, tenant.bytes);
    run(device::Copy{{staging.get(), 0, tenant.bytes}, to, texels_of(tenant)});
  }
}

void Backing::read(Array& bytes, const Tenant& tenant) const {
  if (!device_) {
    std::copy_n(host_.data(), tenant.bytes, bytes.mutable_data());
  } else if (tenant.bytes > 0) {
    const auto staging = device::allocate_in_pieces(*device_->device, device_->target.limits,
                                                    tenant.bytes, MemoryKind::download);
    const device::Span from = tenant.image ? span() : span().part(0, tenant.bytes);
    run(device::Copy{from, {staging.get(), 0, tenant.bytes}, texels_of(tenant)});
    copy_all(device::transfers_from({staging.get(), 0, tenant.bytes}, bytes.mutable_data()));
  }
}

void Backing::clear() {
  if (device_) {
    run(device::Clear{span()});
  } else {
    std::fill_n(host_.mutable_data(), host_.nbytes(), std::byte{0});
  }
}

void Backing::grow(int64_t bytes, int64_t kept) {
  Backing larger(device_, {bytes});
  if (!device_) {
    larger.write(host_, {kept});
  } else if (kept > 0) {
    run(device::Copy{span_.part(0, kept), larger.span_.part(0, kept)});
  }
  capacity_ = larger.capacity_;
  serial_ = larger.serial_;
  span_ = larger.span_;
  std::swap(arena_, larger.arena_);
  std::swap(host_, larger.host_);
}

void Backing::run(const device::Command& command) const {
  device_.value().device->record({&command, 1})->run();
}

std::shared_ptr<Backing> BufferPool::lend(const std::optional<OpenDevice>& device, int64_t bytes) {
  auto entry = std::ranges::find_if(entries_, [&](const Entry& candidate) {
    return candidate.backing.use_count() == 1 && candidate.backing->capacity().bytes == bytes;
  });
  if (entry == entries_.end())
    entry = entries_.insert(entry, {std::make_shared<Backing>(device, Tenant{bytes}), 0});
  entry->last_run = runs_;
  return entry->backing;
}

void BufferPool::begin_run() {
  ++runs_;
  std::erase_if(entries_, [&](const Entry& entry) { return runs_ - entry.last_run > idle_runs; });
}

}  // namespace pumice::runtime
