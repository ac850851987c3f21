#include "runtime/budget.h"

#include "base/error.h"

namespace pumice::runtime {

Budget::Charge Budget::charge(int64_t bytes) {
  int64_t used = used_;
  do {
    require<OutOfMemoryError>(bytes <= limit_ - used,
                              "the model needs {} bytes of device memory beside the {} that it "
                              "holds, but {} is {}",
                              bytes, used, name_, limit_);
  } while (!used_.compare_exchange_weak(used, used + bytes));
  return {this, [self = shared_from_this(), bytes](const void*) { self->used_ -= bytes; }};
}

}  // namespace pumice::runtime
