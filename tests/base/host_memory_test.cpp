#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <numeric>

#include "base/array_pool.h"
#include "base/mapped_file.h"
#include "base/transfers.h"

namespace pumice {
namespace {

constexpr int64_t large = 1 << 16;

TEST(ArrayPool, LendsMemoryAgainOnlyOnceEveryCopyIsGone) {
  ArrayPool pool;
  Array first = pool.lend(DType::f32, {large});
  first.mutable_data()[7] = std::byte{42};
  Array copy = first;
  first = {};
  pool.begin_run();
  const Array second = pool.lend(DType::f32, {large});
  EXPECT_NE(second.data(), copy.data());
  copy = {};
  pool.begin_run();
  EXPECT_EQ(pool.lend(DType::i32, {large - 1}).data()[7], std::byte{42});
}

TEST(ArrayPool, KeepsNoMoreThanOneRunBorrowed) {
  ArrayPool pool;
  std::vector<Array> kept;
  for (int run = 0; run < 5; ++run) {
    pool.begin_run();
    *kept.emplace_back(pool.lend(DType::f32, {large})).mutable_data() = std::byte{1};
  }
  kept.clear();
  for (int i = 0; i < 5; ++i) kept.push_back(pool.lend(DType::f32, {large}));
  EXPECT_EQ(std::ranges::count(kept, std::byte{1}, [](const Array& a) { return *a.data(); }), 1);
}

TEST(ArrayPool, ItsArraysOutliveIt) {
  Array array = ArrayPool().lend(DType::u8, {large});
  array.mutable_data()[large - 1] = std::byte{3};
  EXPECT_EQ(array.values<uint8_t>().back(), 3);
}

TEST(MappedFile, ReleasingPagesChangesNoBytes) {
  const std::string path = testing::TempDir() + "pumice_pages";
  std::ofstream(path) << std::string(100'000, 'x');
  const SharedBytes file = map_file(path);
  const std::vector<std::byte> copy(file.bytes.begin(), file.bytes.end());
  const std::vector<std::byte> heap(1 << 20, std::byte{5});
  release_pages(file.bytes.subspan(3));
  release_pages(heap);
  EXPECT_TRUE(std::ranges::equal(file.bytes, copy));
  EXPECT_EQ(std::ranges::count(heap, std::byte{5}), std::ssize(heap));
}

TEST(Transfers, ThreadsShareThemWithNoGapAndNoOverrun) {
  std::vector<uint32_t> words(3 << 20);
  std::iota(words.begin(), words.end(), 0x01010101);
  const auto from = std::as_bytes(std::span(words));
  std::vector<std::byte> to(from.size());
  std::vector<std::byte> expected = to;
  std::vector<Transfer> transfers;
  size_t at = 0;
  for (const size_t bytes : {3, 0, 5'000'001, 17, 7'000'003}) {
    transfers.push_back({&to[at], &from[at], bytes});
    std::ranges::copy(from.subspan(at, bytes), &expected[at]);
    at += bytes + 5;
  }
  copy_all(transfers);
  EXPECT_TRUE(to == expected);
}

}  // namespace
}  // namespace pumice
