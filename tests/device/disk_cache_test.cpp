#include "device/disk_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

#include "pumice/pumice.h"
#include "support/on_threads.h"

namespace pumice::test {
namespace {

namespace fs = std::filesystem;

class Disk : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  std::vector<fs::path> files() const {
    return {fs::directory_iterator(folder), fs::directory_iterator()};
  }

  std::string folder = testing::TempDir() + "pumice" + std::to_string(std::random_device()());
};

TEST_F(Disk, ADamagedEntryIsOneThatIsNotThere) {
  const device::DiskCache cache(folder);
  const Fingerprint key = Fingerprint::of(1);
  const std::vector<std::function<void(const fs::path&)>> damages = {
      [](const fs::path& file) { fs::resize_file(file, 0); },
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 1); },
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) + 1); },
      [](const fs::path& file) { std::fstream(file).seekp(-2, std::ios::end).put('?'); }};
  for (const auto& damage : damages) {
    cache.store(key, "compiled code");
    EXPECT_EQ(cache.load(key), "compiled code");
    EXPECT_EQ(cache.load(Fingerprint::of(2)), std::nullopt);
    ASSERT_EQ(files().size(), 1);
    damage(files()[0]);
    EXPECT_EQ(cache.load(key), std::nullopt);
  }
}

TEST_F(Disk, AnEntryUnderTheNameOfAnotherIsNotThere) {
  const device::DiskCache cache(folder);
  cache.store(Fingerprint::of(1), "for this driver");
  const fs::path wanted = files().at(0);
  fs::remove(wanted);
  cache.store(Fingerprint::of(2), "for another");
  fs::rename(files().at(0), wanted);
  EXPECT_EQ(cache.load(Fingerprint::of(1)), std::nullopt);
}

TEST_F(Disk, AnEntryThatCannotBeReplacedLeavesNothingBehind) {
  const device::DiskCache cache(folder);
  cache.store(Fingerprint::of(1), "first");
  const fs::path entry = files().at(0);
  fs::remove(entry);
  fs::create_directory(entry);
  cache.store(Fingerprint::of(1), "second");
  EXPECT_EQ(cache.load(Fingerprint::of(1)), std::nullopt);
  EXPECT_EQ(files(), std::vector{entry});
}

/// A limit on the size of files imitates that.
TEST_F(Disk, AFullOneKeepsWhatItHad) {
  const device::DiskCache cache(folder);
  cache.store(Fingerprint::of(1), "first");
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  for (const int key : {1, 2}) cache.store(Fingerprint::of(key), std::string(2000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(std::signal(SIGXFSZ, handler), SIG_IGN);
  EXPECT_EQ(cache.load(Fingerprint::of(1)), "first");
  EXPECT_EQ(files().size(), 1);
}

TEST_F(Disk, AReaderAmongWritersAlwaysFindsAWholeEntry) {
  const Fingerprint key = Fingerprint::of(1);
  const auto entry_of = [](size_t writer) { return std::string(20'000 * (writer + 1), 'x'); };
  device::DiskCache(folder).store(key, entry_of(0));
  on_threads(4, [&](int thread) {
    const device::DiskCache cache(folder);
    for (int i = 0; i < 50; ++i) {
      cache.store(key, entry_of(thread));
      const std::string found = cache.load(key).value_or("");
      EXPECT_TRUE(!found.empty() && found == entry_of(found.size() / 20'000 - 1));
    }
  });
  EXPECT_EQ(files().size(), 1);
}

TEST_F(Disk, ItRemovesOldEntriesAndNothingElse) {
  const device::DiskCache cache(folder, 40'960);
  fs::create_directory(folder);
  std::ofstream(folder + "/notes.txt") << "mine";
  for (int i = 0; i < 1000; ++i) cache.store(Fingerprint::of(i), "x");
  EXPECT_LT(files().size(), 500);
  EXPECT_TRUE(fs::exists(folder + "/notes.txt"));
}

TEST_F(Disk, ASessionFillsItAndDoesWithoutIt) {
  Graph g;
  g.output("y", g.input("x", {DType::f32, {1}}) * 3.0F);
  const auto triples = [&](const std::string& cache_dir) {
    const Array x({1}, std::vector<float>{2});
    return Session(g, {.cache_dir = cache_dir}).run({{"x", x}})[0].values<float>()[0] == 6;
  };
  EXPECT_TRUE(triples(folder));
  EXPECT_TRUE(triples(folder));
  ASSERT_EQ(files().size(), 1);
  const fs::path file = files()[0];
  fs::resize_file(file, 5);
  EXPECT_TRUE(triples(folder));
  EXPECT_GT(fs::file_size(file), 5);
  // No folder can be made below a file.
  EXPECT_TRUE(triples((file / "below").string()));
}

}  // namespace
}  // namespace pumice::test
