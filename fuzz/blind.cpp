// Stands in for libFuzzer where the compiler has none, with the same arguments: -runs=N FOLDER.
// It damages the seeds at random, and has no coverage to guide it.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "target.h"

namespace {

/// With its default seed, so that a finding can be repeated.
std::mt19937& generator() {
  static std::mt19937 random;
  return random;
}

std::vector<std::string> read_seeds(const std::filesystem::path& folder) {
  // A set, so that their order does not depend on the file system.
  std::set<std::string> seeds;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path(), std::ios::binary);
    seeds.emplace(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return {seeds.begin(), seeds.end()};
}

void damage(std::string& bytes, std::mt19937& random) {
  const size_t place = random() % (bytes.size() + 1);
  const size_t length = 1 + random() % 4;
  switch (place == bytes.size() ? 0 : random() % 5) {
    case 0: bytes.insert(place, bytes.substr(random() % (bytes.size() + 1), length)); break;
    case 1: bytes.erase(place, length); break;
    case 2: bytes[place] = static_cast<char>(random()); break;
    default: bytes[place] = static_cast<char>(bytes[place] + random() % 7 - 3);
  }
}

void run(int64_t count, const std::vector<std::string>& seeds) {
  constexpr size_t room_to_grow = 256;
  for (int64_t i = 0; i < count; ++i) {
    std::string bytes = seeds.at(seeds.empty() ? 0 : i % seeds.size());
    size_t size = bytes.size();
    bytes.resize(size + room_to_grow);
    auto* data = reinterpret_cast<uint8_t*>(bytes.data());
    for (size_t times = generator()() % 4; times > 0; --times) {
      size = LLVMFuzzerCustomMutator != nullptr
                 ? LLVMFuzzerCustomMutator(data, size, bytes.size(), generator()())
                 : LLVMFuzzerMutate(data, size, bytes.size());
    }
    LLVMFuzzerTestOneInput(data, size);
  }
  std::cerr << "Done " << count << " runs\n";
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size) {
  std::string bytes(data, data + size);
  damage(bytes, generator());
  return std::copy_n(bytes.begin(), std::min(bytes.size(), max_size), data) - data;
}

int main(int argc, char** argv) {
  const std::string_view flag = "-runs=";
  try {
    if (argc != 3 || !std::string_view(argv[1]).starts_with(flag)) {
      throw std::invalid_argument("the arguments are -runs=N FOLDER");
    }
    run(std::stoll(argv[1] + flag.size()), read_seeds(argv[2]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
