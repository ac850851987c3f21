// Where barriers go, and how images change state.
#include "device/hazards.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/lists.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using device::Argument;
using device::Command;
using device::Span;
using State = device::ImageState;
using Transitions = std::vector<device::Transition>;

struct PretendBuffer : device::Buffer {
  std::byte* host() const override { return nullptr; }
};

struct PretendImage : device::Image {
  device::Needs needs() const override { return {}; }
  void bind(const Span& /*memory*/) override {}
};

/// For each command, whether a barrier comes before it.
std::vector<bool> find_barriers(const std::vector<Command>& commands) {
  std::vector<bool> barriers;
  for (const device::Phase& phase : find_phases(commands)) {
    for (size_t i = 0; i < phase.commands.size(); ++i)
      barriers.push_back(i == 0 && !barriers.empty());
  }
  return barriers;
}

std::vector<Transitions> transitions_of(const std::vector<Command>& commands) {
  return map_each(find_phases(commands), [](const device::Phase& p) { return p.transitions; });
}

Command kernel(const Span& from, const Span& to, bool is_shared = false) {
  return device::Dispatch{nullptr, {{from, false}, {to, true, is_shared}}};
}

bool conflict(const Argument& a, const Argument& b) {
  return (a.is_written || b.is_written) && a.span.buffer == b.span.buffer &&
         a.span.offset < b.span.offset + b.span.size && b.span.offset < a.span.offset + a.span.size;
}

/// By comparing every pair of accesses.
std::vector<bool> plain_barriers(const std::vector<Command>& commands) {
  std::vector<bool> barriers;
  std::vector<Argument> pending;
  for (const Command& command : commands) {
    const std::vector<Argument> accesses = accesses_of(command);
    barriers.push_back(std::ranges::find_first_of(accesses, pending, conflict) != accesses.end());
    if (barriers.back()) pending.clear();
    pending.insert(pending.end(), accesses.begin(), accesses.end());
  }
  return barriers;
}

TEST(Hazards, ABarrierComesExactlyWhereAccessesConflict) {
  const std::array<PretendBuffer, 2> buffers;
  Random random(3);
  const auto span = [&] {
    return Span{&buffers.at(random.between(0, 1)), random.between(0, 100), random.between(1, 12)};
  };
  std::vector<Command> commands;
  while (commands.size() < 5000) {
    commands.emplace_back(device::Dispatch{nullptr, {{span(), false}, {span(), random.one_in(3)}}});
  }
  EXPECT_EQ(find_barriers(commands), plain_barriers(commands));
}

TEST(Hazards, ACopyReadsItsSourceAndWritesItsDestination) {
  const PretendBuffer buffer;
  const auto copy = [&](int64_t from, int64_t to) {
    return device::Copy{{&buffer, from * 16, 16}, {&buffer, to * 16, 16}};
  };
  const std::vector<Command> commands = {copy(0, 1), copy(0, 2), copy(2, 3), copy(0, 2),
                                         copy(4, 2)};
  EXPECT_EQ(find_barriers(commands), (std::vector{false, false, true, true, true}));
}

TEST(Hazards, KernelsThatShareAValueRunTogetherAndItsReaderWaits) {
  const PretendBuffer buffer;
  const auto value = [&](int64_t place) { return Span{&buffer, place * 16, 16}; };
  EXPECT_EQ(find_barriers({kernel(value(0), value(1), true), kernel(value(0), value(1), true),
                           kernel(value(1), value(2))}),
            (std::vector{false, false, true}));
}

TEST(Hazards, AnImageWhoseBytesAreReusedIsNotPutToRest) {
  const PretendBuffer buffer;
  const PretendImage first;
  const PretendImage second;
  const Span plain = {&buffer, 64, 16};
  const Span a = {&buffer, 0, 32, &first};
  const Span b = {&buffer, 16, 32, &second};
  EXPECT_EQ(transitions_of({kernel(plain, a), kernel(a, plain), kernel(plain, b)}),
            (std::vector<Transitions>{{{&first, State::undefined, State::stored}},
                                      {{&first, State::stored, State::sampled}},
                                      {{&second, State::undefined, State::stored}},
                                      {{&second, State::stored, State::resting}}}));
}

TEST(Hazards, TwoWaysOfReadingAnImageTakeTurns) {
  const PretendBuffer buffer;
  const PretendImage image;
  const Span texels = {nullptr, 0, 16, &image};
  EXPECT_EQ(transitions_of({kernel(texels, {&buffer, 0, 16}), kernel(texels, {&buffer, 16, 16}),
                            device::Copy{texels, {&buffer, 32, 16}}}),
            (std::vector<Transitions>{{{&image, State::resting, State::sampled}},
                                      {{&image, State::sampled, State::copied_from}},
                                      {{&image, State::copied_from, State::resting}}}));
}

}  // namespace
}  // namespace pumice::test
