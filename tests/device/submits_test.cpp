#include "device/submits.h"

#include <gtest/gtest.h>

#include "base/lists.h"
#include "device/hazards.h"
#include "runtime/work.h"
#include "support/model.h"

namespace pumice::test {
namespace {

using device::Command;
using device::Dispatch;
using Lists = std::vector<std::vector<Command>>;

std::vector<size_t> lengths_of(const Lists& lists) {
  return map_each(lists, [](const std::vector<Command>& list) { return list.size(); });
}

TEST(Submits, HoldAsManyCommandsAsFit) {
  const device::Pipeline pipeline;
  const auto of = [&](double load) { return Dispatch{&pipeline, {}, load}; };
  const device::Copy copy;
  const std::vector<Command> light = {copy, of(0.5), of(0.25), of(0.25), copy};
  EXPECT_EQ(lengths_of(device::cut_by_load(light)), std::vector<size_t>{5});
  const std::vector<Command> heavy = {copy, of(7), of(0.5), of(0.5), of(0.5), copy};
  EXPECT_EQ(lengths_of(device::cut_by_load(heavy)), (std::vector<size_t>{2, 2, 2}));
}

struct NoImage final : device::Image {
  device::Needs needs() const override { return {}; }
  void bind(const device::Span& /*memory*/) override {}
};

TEST(Submits, LaterPartsOfADispatchKeepWhatTheFirstWroteToAnImage) {
  device::Pipeline pipeline;
  pipeline.grid = {3, 1};
  const NoImage image;
  const Command whole = Dispatch{&pipeline, {{{nullptr, 0, 16, &image}, true}}, 10};
  const Lists lists = device::cut_by_load({&whole, 1});
  ASSERT_EQ(lengths_of(lists), (std::vector<size_t>{1, 1, 1}));
  for (int64_t i = 0; i < 3; ++i) {
    EXPECT_EQ(std::get<Dispatch>(lists[i][0]).part.index, i);
    EXPECT_EQ(std::get<Dispatch>(lists[i][0]).part.count, 3);
    EXPECT_EQ(device::find_phases(lists[i])[0].transitions.at(0).from,
              i == 0 ? device::ImageState::undefined : device::ImageState::resting);
  }
}

TEST(Submits, AProductThatIsOneOnALargeGpuIsSeveralOnASmallOne) {
  TestModel m;
  m.output(m.op("MatMul", {m.input({4096, 4096}), m.input({4096, 4096})}));
  const auto load_on = [&](const Target& target) {
    double load = 0;
    for (const ir::Node& node : dispatched(m.optimized(target)))
      load += runtime::load_of(node, target);
    return load;
  };
  EXPECT_LT(load_on({.compute_units = 132}), 0.2);
  EXPECT_GT(load_on({.compute_units = 8}), 5);
}

}  // namespace
}  // namespace pumice::test
