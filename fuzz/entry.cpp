#include <typeinfo>

#include "base/error.h"
#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    pumice::fuzz::read({reinterpret_cast<const char*>(data), size});
  } catch (const pumice::Error& error) {
    // An internal error that was given a context has become a plain Error.
    if (typeid(error) == typeid(pumice::InternalError) || typeid(error) == typeid(pumice::Error)) {
      throw;
    }
  }
  return 0;
}
