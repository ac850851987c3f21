#include "target/quirks.h"

#include <gtest/gtest.h>

#include "support/targets.h"

namespace pumice::test {
namespace {

/// Has everything that a quirk could take away.
Target able() {
  Target target = nvidia_like();
  target.features.has_strict_floats = false;
  return target;
}

Target as(const Identity& identity) { return with_quirks(able(), identity); }

TEST(Quirks, AnUnknownDeviceHasNone) {
  const Target target = as({});
  EXPECT_EQ(feature_names(target), feature_names(able()));
  EXPECT_FALSE(target.prefers_textures || target.avoids_matrix_attention ||
               target.features.has_strict_floats);
}

TEST(Quirks, AdrenoPrefersTexturesWhereTheyAreFasterAndSound) {
  EXPECT_TRUE(as({.vendor = Vendor::qualcomm, .vulkan = {1, 3, 0}}).prefers_textures);
  EXPECT_FALSE(as({.vendor = Vendor::qualcomm, .vulkan = {1, 1, 86}}).prefers_textures);
  EXPECT_FALSE(as({.vendor = Vendor::qualcomm, .device = 0x6050002, .vulkan = {1, 1, 128}})
                   .prefers_textures);
}

TEST(Quirks, AdrenoComputesInFp16OnlyIfItStoresIt) {
  Target old = able();
  old.features.storage16 = false;
  EXPECT_FALSE(with_quirks(old, {.vendor = Vendor::qualcomm}).features.fp16);
  EXPECT_TRUE(as({.vendor = Vendor::qualcomm}).features.fp16);
}

TEST(Quirks, MatricesStayWhereTheyAreHardware) {
  EXPECT_FALSE(as({.vendor = Vendor::qualcomm}).matrix);
  EXPECT_FALSE(as({.vendor = Vendor::amd}).matrix);
  EXPECT_TRUE(as({.vendor = Vendor::amd, .has_mixed_dot = true}).matrix);
  EXPECT_FALSE(as({.vendor = Vendor::intel, .least_subgroup_size = 8}).matrix);
  EXPECT_TRUE(as({.vendor = Vendor::intel, .least_subgroup_size = 16}).matrix);
}

TEST(Quirks, SubgroupsGoWhereTheyFail) {
  EXPECT_EQ(as({.vendor = Vendor::qualcomm, .driver = Driver::turnip}).subgroup_size, 0);
  EXPECT_EQ(as({.vendor = Vendor::amd, .driver = Driver::moltenvk}).subgroup_size, 0);
  EXPECT_EQ(as({.driver = Driver::moltenvk}).subgroup_size, 32);
}

TEST(Quirks, OfNvidia) {
  EXPECT_TRUE(as({.vendor = Vendor::nvidia, .warps_per_unit = 32}).avoids_matrix_attention);
  EXPECT_FALSE(as({.vendor = Vendor::nvidia, .warps_per_unit = 64}).avoids_matrix_attention);
  EXPECT_TRUE(as({.vendor = Vendor::nvidia, .driver = Driver::nvidia}).features.has_strict_floats);
  EXPECT_FALSE(as({.vendor = Vendor::nvidia}).features.has_strict_floats);
}

}  // namespace
}  // namespace pumice::test
