// What each fuzzer defines. Any input may be refused with a pumice::Error; anything else that goes
// wrong is a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pumice::fuzz {

/// May throw the errors that blame the input.
void read(std::string_view input);

}  // namespace pumice::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names
extern "C" {
int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
/// The driver's: damages the bytes in place, and gives their new number.
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);
/// The same, if a fuzzer knows better how.
[[gnu::weak]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                             unsigned seed);
}
// NOLINTEND(readability-identifier-naming)
