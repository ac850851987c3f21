#include "kir/windows.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"

namespace pumice::kir {
namespace {

class Splitter {
 public:
  Splitter(const Kernel& kernel, int64_t window_bytes) : window_bytes_(window_bytes) {
    for (const Memory& memory : kernel.memories) add_windows(memory);
    for (Instruction x : kernel.code) {
      for (int& operand : x.operands) operand = new_place_[operand];
      new_place_.push_back(rewrite(std::move(x)));
    }
  }

  void replace_in(Kernel& kernel) && {
    kernel.memories = std::move(memories_);
    kernel.code = std::move(code_);
  }

 private:
  void add_windows(const Memory& memory) {
    const int64_t count = window_count(memory, window_bytes_);
    std::vector<int>& places = windows_.emplace_back();
    for (int64_t i = 0; i < count; ++i) {
      places.push_back(static_cast<int>(memories_.size()));
      Memory& window = memories_.emplace_back(memory);
      if (count == 1) return;
      window.name = message("{}_{}", memory.name, i);
      window.bytes = std::clamp<int64_t>(memory.bytes - i * window_bytes_, 0, window_bytes_);
      window.most_bytes = std::min(memory.most_bytes - i * window_bytes_, window_bytes_);
    }
  }

  int add(Instruction x) {
    code_.push_back(std::move(x));
    return static_cast<int>(code_.size()) - 1;
  }
  int constant(int64_t value, DType dtype) { return add({Op::constant, {dtype}, {}, value}); }
  int apply(ScalarOp op, DType result, int a, int b) {
    return add({Op::apply, {result}, {a, b}, static_cast<int>(op)});
  }

  int rewrite(Instruction x) {
    if (x.memory < 0) return add(std::move(x));
    const std::vector<int>& windows = windows_[x.memory];
    if (windows.size() > 1) return access_any(x, windows);
    x.memory = windows[0];
    return add(std::move(x));
  }

  int access_any(const Instruction& x, const std::vector<int>& windows) {
    const int64_t units = window_bytes_ / x.type.bytes();
    const int loaded = x.op == Op::load ? add({Op::variable, x.type}) : -1;
    int64_t shift = x.immediate;
    for (const int window : windows) {
      Instruction access = {x.op, x.type, x.operands, 0, window};
      access.operands[0] =
          apply(ScalarOp::add, DType::i32, x.operands[0], constant(shift, DType::i32));
      // An index before the window becomes a large one.
      const int index = add({Op::cast, {DType::u32}, {access.operands[0]}});
      add({Op::when,
           {},
           {apply(ScalarOp::less, DType::boolean, index, constant(units, DType::u32))}});
      const int result = add(std::move(access));
      if (loaded >= 0) add({Op::write, {}, {loaded, result}});
      add({Op::end});
      shift -= units;
    }
    return loaded >= 0 ? add({Op::read, x.type, {loaded}}) : -1;
  }

  int64_t window_bytes_;
  std::vector<Memory> memories_;
  std::vector<std::vector<int>> windows_;  // for each old memory, its places among the new
  std::vector<Instruction> code_;
  std::vector<int> new_place_;
};

}  // namespace

int64_t window_count(const Memory& argument, int64_t window_bytes) {
  return std::max<int64_t>(ceil_div(argument.most_bytes, window_bytes), 1);
}

void split_arguments(Kernel& kernel, int64_t window_bytes) {
  const std::vector<int64_t> counts = map_each(kernel.arguments(), [&](int place) {
    return window_count(kernel.memories[place], window_bytes);
  });
  if (std::ranges::all_of(counts, [](int64_t count) { return count == 1; })) return;
  kernel.windows = {window_bytes, counts};
  Splitter(kernel, window_bytes).replace_in(kernel);
}

}  // namespace pumice::kir
