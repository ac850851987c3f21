#include "device/pooling.h"

#include <algorithm>

namespace pumice::device {
namespace {

int64_t bytes_for(const Command& command) {
  const auto* dispatch = std::get_if<Dispatch>(&command);
  if (dispatch == nullptr || dispatch->pipeline->pooled.empty()) return 0;
  const kir::PooledInput& last = dispatch->pipeline->pooled.back();
  return last.offset + last.bytes;
}

}  // namespace

int64_t pool_bytes(std::span<const Command> commands) {
  int64_t most = 0;
  for (const Command& command : commands) most = std::max(most, bytes_for(command));
  return most;
}

std::vector<Command> with_pool(std::span<const Command> commands, const Buffer& pool) {
  std::vector<Command> result;
  for (Command command : commands) {
    if (const int64_t bytes = bytes_for(command); bytes > 0) {
      const Pipeline* pipeline = std::get<Dispatch>(command).pipeline;
      std::vector<Argument>& arguments = std::get<Dispatch>(command).arguments;
      for (auto input = pipeline->pooled.rbegin(); input != pipeline->pooled.rend(); ++input) {
        const Span from = arguments[input->argument].span;
        const int64_t size = std::min(from.size, input->bytes);
        if (size > 0) result.emplace_back(Copy{from.part(0, size), {&pool, input->offset, size}});
        arguments.erase(arguments.begin() + input->argument);
      }
      arguments.push_back({{&pool, 0, bytes}, false});
    }
    result.push_back(std::move(command));
  }
  return result;
}

}  // namespace pumice::device
