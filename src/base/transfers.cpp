#include "base/transfers.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"

namespace pumice {
namespace {

/// Less than this is copied in the time that a thread takes to start.
constexpr size_t least_share = size_t{2} << 20U;
constexpr size_t max_threads = 6;

/// Copies the bytes from `first` to `last` of all transfers, laid end to end.
void copy_share(std::span<const Transfer> transfers, size_t first, size_t last) {
  size_t start = 0;
  for (const auto& [to, from, bytes] : transfers) {
    const size_t begin = std::clamp(first, start, start + bytes) - start;
    const size_t end = std::clamp(last, start, start + bytes) - start;
    if (begin < end) std::memcpy(to + begin, from + begin, end - begin);
    start += bytes;
  }
}

}  // namespace

void copy_all(std::span<const Transfer> transfers) {
  size_t total = 0;
  for (const Transfer& transfer : transfers) total += transfer.bytes;
  const size_t shares = std::min(total / least_share, max_threads);
  if (shares < 2) return copy_share(transfers, 0, total);
  parallel_for(shares, [&](size_t i) {
    copy_share(transfers, total * i / shares, total * (i + 1) / shares);
  });
}

Array copy_of(const Array& array) {
  Array copy(array.dtype(), array.shape());
  std::copy_n(array.data(), array.nbytes(), copy.mutable_data());
  return copy;
}

}  // namespace pumice
