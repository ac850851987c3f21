#include "base/error.h"
#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    pumice::fuzz::read({reinterpret_cast<const char*>(data), size});
  } catch (const pumice::InternalError&) {
    throw;
  } catch (const pumice::Error& error) {
    // One that was given a context has lost its type, but not its words.
    if (std::string_view(error.what()).find("internal error: ") != std::string_view::npos) throw;
  }
  return 0;
}
