// Layout strings, and what they mean for memory.
#include "ir/notation.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "ir/print.h"
#include "support/errors.h"

namespace pumice::test {
namespace {

ir::Type stored_as(const char* layout, Storage storage = Storage::buffer) {
  return {DType::f32, {2, 6, 3, 5}, ir::layout_of(layout, "NCHW"), storage};
}

TEST(LayoutString, ReadsBackAsItWasWritten) {
  for (const char* text : {"*", "**", "NHWC", "N*W*", "NHWC[a=32]", "NC[p=4]HW", "*[a=8]", "nN",
                           "NC[a=32][p=4]H[a=2]W", "O[coopmat:16x16][other:a=b, c]I"}) {
    EXPECT_EQ(to_string(Layout(text)), text);
  }
  EXPECT_EQ(Layout("C[p=4][a=8]N[a=1]"), Layout("C[a=8][p=4]N"));
  EXPECT_TRUE(Layout("*").is_any());
  EXPECT_EQ(Layout("N*[p=4]W[x:y]").names(), "N*W");
}

TEST(LayoutString, AnErrorPointsAtTheCharacter) {
  const std::vector<std::pair<std::string, size_t>> cases = {{"", 0},
                                                             {"NHWN", 3},
                                                             {"N HW", 1},
                                                             {"[a=4]N", 0},
                                                             {"NC[a=0]", 5},
                                                             {"NC[p=-1]", 5},
                                                             {"NC[a=]", 5},
                                                             {"NC[a=4", 6},
                                                             {"NC[a4]", 3},
                                                             {"NC[q=4]", 3},
                                                             {"NC[]", 3},
                                                             {"NC[x:]", 5},
                                                             {"NC[:y]", 3},
                                                             {"NC[x:[]]", 5},
                                                             {"NC[a=4]]", 7},
                                                             {"C[a=2][a=4]", 7},
                                                             {"NC[a=4.5]", 6},
                                                             {"NC[a]", 4},
                                                             {"C[a=99999999999999999999]", 4}};
  for (const auto& c : cases) {
    const std::string pointer = message("\n  {}\n  {}^", c.first, std::string(c.second, ' '));
    EXPECT_TRUE(fails_with<LayoutError>(pointer, [&] { return Layout(c.first); })) << c.first;
  }
}

TEST(LayoutString, AlignmentPadsAnyAxisAndMovesNothing) {
  const ir::Type type = stored_as("NH[a=4]WC[a=8]");
  EXPECT_EQ(type.layout.padded(type.shape), (Syms{2, 8, 4, 5}));
  EXPECT_EQ(type.layout.offset(Syms{1, 5, 2, 3}, type.shape), ((1 * 4 + 2) * 5 + 3) * 8 + 5);
}

TEST(LayoutString, APackedAxisIsAlignedToBoth) {
  const ir::Type type = stored_as("NC[a=6][p=4]HW");
  EXPECT_EQ(type.layout.padded(type.shape), (Syms{2, 12, 3, 5}));
  EXPECT_EQ(type.layout.offset(Syms{1, 5, 2, 3}, type.shape),
            (((1 * 3 + 1) * 3 + 2) * 5 + 3) * 4 + 1);
}

TEST(LayoutString, ATypeSpellsWhatItWasGiven) {
  for (const char* text : {"NCHW", "HWCN", "NHWC[a=32]", "NC[p=4]HW", "NCH[p=4]W", "N[a=3]CHW",
                           "N[p=2]C[a=32][p=4]HW", "NCHW[a=8][p=4]", "C[x:1]N[a=2][y:2]HW"}) {
    EXPECT_EQ(ir::layout_string(stored_as(text)), text);
  }
  EXPECT_EQ(ir::layout_string(stored_as("NCHW[p=4]", Storage::texture3d)), "NCHW[p=4]");
  EXPECT_EQ(ir::layout_string(stored_as("NCHW[p=4]")), "NCHW[a=4]");
  EXPECT_EQ(ir::layout_string(stored_as("***C")), "NHWC");
}

TEST(LayoutString, DumpsTieTheLettersToTheShape) {
  ir::Type type = ir::declared_type(DType::f16, {1, 7, 7, 64}, "NHW*");
  type.layout = ir::layout_of("NC[p=4]HW", ir::axis_letters(type));
  EXPECT_EQ(to_string(type), "float16[N=1, H=7, W=7, C=64] NC[p=4]HW");
}

TEST(LayoutString, MustFitItsTensor) {
  EXPECT_TRUE(fails_with<LayoutError>("has 3 axes", [] { return stored_as("NHW"); }));
  EXPECT_TRUE(fails_with<LayoutError>("an axis T", [] { return stored_as("NTWC"); }));
  EXPECT_TRUE(fails_with<LayoutError>("the shape [3] has 1",
                                      [] { return ir::declared_type(DType::f32, {3}, "NC"); }));
}

}  // namespace
}  // namespace pumice::test
