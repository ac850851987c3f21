#include "base/array_pool.h"

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>

namespace pumice {
namespace {

/// The allocator already reuses smaller blocks.
constexpr size_t least_bytes = size_t{1} << 16U;

/// At most an eighth more, so that outputs of similar sizes share blocks.
size_t block_size(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

}  // namespace

struct ArrayPool::Shelf {
  std::mutex mutex;
  std::list<Array> idle;  // the oldest first
  size_t idle_bytes = 0;
  size_t lent_in_run = 0;

  /// A list of one block, so that giving it back allocates nothing.
  std::list<Array> take(size_t bytes) {
    const std::scoped_lock lock(mutex);
    std::list<Array> block;
    if (const auto found = std::ranges::find(idle, bytes, &Array::nbytes); found != idle.end()) {
      block.splice(block.end(), idle, found);
      idle_bytes -= bytes;
    } else {
      block.emplace_back(DType::u8, Shape{static_cast<int64_t>(bytes)});
    }
    lent_in_run += bytes;
    return block;
  }

  void give_back(std::list<Array>& block) {
    const std::scoped_lock lock(mutex);
    idle_bytes += block.front().nbytes();
    idle.splice(idle.end(), block);
    for (; idle_bytes > lent_in_run; idle.pop_front()) idle_bytes -= idle.front().nbytes();
  }
};

ArrayPool::ArrayPool() : shelf_(std::make_shared<Shelf>()) {}

void ArrayPool::begin_run() {
  const std::scoped_lock lock(shelf_->mutex);
  shelf_->lent_in_run = 0;
}

Array ArrayPool::lend(DType dtype, Shape shape) {
  // A view checks the shape, and allocates nothing.
  Array array = Array::view(dtype, std::move(shape), this);
  if (array.nbytes() < least_bytes) return {dtype, array.shape()};
  std::list<Array> block = shelf_->take(block_size(array.nbytes()));
  const std::byte* bytes = block.front().data();
  array.data_ = {bytes, [block = std::move(block),
                         shelf = std::weak_ptr(shelf_)](const std::byte* /*bytes*/) mutable {
                   if (const auto owner = shelf.lock()) owner->give_back(block);
                 }};
  array.writable_ = true;
  return array;
}

}  // namespace pumice
