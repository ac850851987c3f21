#include <gtest/gtest.h>
#include <pumice/pumice.h>

#include <cmath>
#include <stdexcept>
#include <thread>

#include "support/faulty_driver.h"

namespace pumice::test {
namespace {

TEST(Interruption, EvenARunTooShortToBeCheckedLeavesTheState) {
  Graph g;
  g.output("present", g.input("past", {DType::f32, {1}}) + 1.0F);
  Session session(g, {.state = {{"present", "past"}}});
  session.run(Inputs(), {});
  {
    const Interruptible always([] { throw std::out_of_range("stop"); });
    EXPECT_THROW(session.run(Inputs(), {}), std::out_of_range);
  }
  EXPECT_EQ(std::get<Array>(session.run({}, {{"present"}}).at(0)).values<float>()[0], 2);
}

TEST(Interruption, ALongConstantIsComputedInSeveralSubmits) {
  if (devices().devices.at(0).kind != "software") GTEST_SKIP() << "this device is too fast";
  const auto submits_for = [](int64_t side) {
    FaultyDriver driver(FaultyDriver::Kind::full, false, {});
    Graph g;
    const Value row = g.op("Range", {{0.0}, {static_cast<double>(side)}, {1.0}});
    const Value gaps = g.op("Abs", {g.op("Unsqueeze", {row, {1}}) - row});
    g.output("y", g.op("ReduceMax", {gaps, {1}}) * g.input("x", {DType::f32, {1}}));
    const Session session(g, {.device = driver.open(), .disable = {"coopmat"}});
    return FaultyDriver::calls().at("QueueSubmit");
  };
  const auto long_side = std::llround(8192 * std::sqrt(std::thread::hardware_concurrency()));
  EXPECT_GT(submits_for(long_side), submits_for(128));
}

}  // namespace
}  // namespace pumice::test
