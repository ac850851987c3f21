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

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
