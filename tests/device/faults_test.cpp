// Each Vulkan call that can fail does, in turn, during a whole life of a Session.
#include <gtest/gtest.h>

#include <optional>
#include <set>

#include "api/devices.h"
#include "base/text.h"
#include "device/vulkan/vulkan_device.h"
#include "pumice/pumice.h"
#include "support/errors.h"
#include "support/faulty_driver.h"
#include "support/slow.h"

namespace pumice::test {
namespace {

using Kind = FaultyDriver::Kind;

/// How often these are called depends on the device's speed.
bool is_wait(const std::string& function) {
  return function == "GetFenceStatus" || function == "GetSemaphoreCounterValueKHR" ||
         function == "WaitForFences" || function == "WaitSemaphoresKHR";
}

/// Those for which Vulkan allows VK_ERROR_DEVICE_LOST, once there is a device.
bool can_lose_device(const std::string& function) {
  return is_wait(function) || function == "GetQueryPoolResults" || function == "QueueSubmit";
}

/// With a cache, later trials would make other calls than the first.
constexpr const char* no_folder = "/dev/null/cache";

Array four(float value) { return {{1, 4}, std::vector<float>(4, value)}; }

/// Adds a multiple of x to its state.
Graph accumulator() {
  Graph g;
  const Value weights = g.constant(Array({1, 4}, std::vector<float>{3, 3, 3, 4}));
  const Value sum =
      g.input("past", {DType::f32, {1, 4}}) + g.input("x", {DType::f32, {1, 4}}) * weights;
  g.output("present", sum);
  return g;
}

class Trial {
 public:
  Trial(Kind kind, const Fault& fault)
      : driver_(kind, validation_is_forced(), fault), fault_(fault) {}

  void run() {
    try {
      live();
    } catch (const Lost&) {
      EXPECT_EQ(fault_.result, VK_ERROR_DEVICE_LOST);
    }
    driver_.close();
    EXPECT_EQ(FaultyDriver::live_objects(), (std::map<std::string, int64_t>()));
  }

  bool saw_error() const { return saw_error_; }

 private:
  struct Lost : std::exception {};

  void live() {
    std::string id;
    std::optional<Session> session;
    std::optional<Tensor> x;
    step([&] { id = driver_.open(); });
    step([&] {
      session.emplace(accumulator(), Options{.device = id,
                                             .state = {{"present", "past"}},
                                             .cache_dir = no_folder,
                                             .disable = {"coopmat"}});
    });
    step([&] { x.emplace(four(1), TensorOptions{.storage = Storage::texture2d, .device = id}); });
    std::vector<Data> results;
    step([&] { session->run({{"x", *x}}, {}); });
    step([&] { results = session->run_async({{"x", *x}}, {{"present"}}).wait(); });
    step([&] { session->time_on_device(1); });
    EXPECT_EQ(relative_error(std::get<Array>(results.at(0)),
                             Array({1, 4}, std::vector<float>{6, 6, 6, 8})),
              0);
  }

  /// After the right error, the same works at the second try, unless the device says it is lost.
  void step(const std::function<void()>& action) {
    try {
      action();
      return;
    } catch (const OutOfMemoryError&) {
      EXPECT_EQ(fault_.result, VK_ERROR_OUT_OF_DEVICE_MEMORY);
    } catch (const DeviceError& error) {
      EXPECT_NE(fault_.result, VK_ERROR_OUT_OF_DEVICE_MEMORY) << error.what();
    }
    saw_error_ = true;
    FaultyDriver::heal();
    if (fault_.result != VK_ERROR_DEVICE_LOST) return action();
    EXPECT_TRUE(fails_with<DeviceError>("can no longer be used", action));
    throw Lost();
  }

  FaultyDriver driver_;
  Fault fault_;
  bool saw_error_ = false;
};

/// In the slow tier every call fails, both once and for good. Otherwise the last does, for good.
std::vector<Fault> faults_of(const std::string& function, int64_t calls) {
  std::vector<VkResult> results = {VK_ERROR_OUT_OF_DEVICE_MEMORY};
  if (can_lose_device(function)) results.push_back(VK_ERROR_DEVICE_LOST);
  if (function == "CreateComputePipelines") results.push_back(VK_ERROR_UNKNOWN);
  if (is_wait(function)) calls = is_slow_tier() ? std::min<int64_t>(calls, 8) : 1;
  std::vector<Fault> faults;
  for (const VkResult result : results) {
    for (int64_t call = is_slow_tier() ? 0 : calls - 1; call < calls; ++call) {
      faults.push_back({function, call, result});
      if (is_slow_tier()) faults.push_back({function, call, result, 1});
    }
  }
  return faults;
}

class Faults : public testing::TestWithParam<Kind> {};

TEST_P(Faults, GiveATypedErrorAndLeakNothing) {
  Trial(GetParam(), {}).run();
  const std::map<std::string, int64_t> calls = FaultyDriver::calls();
  EXPECT_GE(calls.size(), 20);
  for (const auto& [function, count] : calls) {
    for (const Fault& fault : faults_of(function, count)) {
      SCOPED_TRACE(message("call {} of vk{} gives {}, {} times", fault.first, function,
                           static_cast<int>(fault.result), fault.times));
      Trial trial(GetParam(), fault);
      trial.run();
      EXPECT_TRUE(FaultyDriver::has_struck() || is_wait(function));
      // Only the cache is done without.
      if (FaultyDriver::has_struck() && fault.times > 1 && function != "GetPipelineCacheData") {
        EXPECT_TRUE(trial.saw_error());
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Faults, testing::Values(Kind::bare, Kind::gpu));

TEST(Fault, WhileStartingVulkanLeaksNothing) {
  std::vector<std::string> functions = {"EnumerateInstanceExtensionProperties", "CreateInstance"};
  const bool validate = validation_is_forced();
  if (validate) {
    functions.insert(functions.end(),
                     {"EnumerateInstanceLayerProperties", "CreateDebugUtilsMessengerEXT"});
  }
  for (const std::string& function : functions) {
    const FaultyDriver driver(Kind::full, validate, {function, 0, VK_ERROR_OUT_OF_HOST_MEMORY});
    const device::vulkan::Api api(FaultyDriver::entry());
    EXPECT_THROW(device::vulkan::Instance(api, validate), OutOfMemoryError) << function;
    EXPECT_TRUE(FaultyDriver::live_objects().empty()) << function;
  }
}

TEST(Fault, ThatLeavesWorkUnaccountedForLosesTheDevice) {
  FaultyDriver driver(Kind::full, validation_is_forced(),
                      {.function = "WaitSemaphoresKHR", .times = 1, .spoils_draining = true});
  const TensorOptions options = {.device = driver.open()};
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_TRUE(fails_with<DeviceError>("lost", [&] { Tensor(four(1), options); }));
}

TEST(Fault, ALostDeviceIsOpenedAnewForANewSession) {
  const Options options = {.device = "vulkan"};
  const Feeds feeds = {{"past", four(5)}, {"x", four(0)}};
  Session before(accumulator(), options);
  const auto opened = open_device(options).value().device;
  device::vulkan::Context& context = *static_cast<device::vulkan::VulkanDevice&>(*opened).context();
  EXPECT_THROW(context.check(VK_ERROR_DEVICE_LOST, "testing"), DeviceError);

  EXPECT_EQ(relative_error(Session(accumulator(), options).run(feeds).at(0), four(5)), 0);
  EXPECT_TRUE(fails_with<DeviceError>("make new ones", [&] { before.run(feeds); }));
}

}  // namespace
}  // namespace pumice::test
