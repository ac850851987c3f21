#include "kir/kernel.h"

#include <algorithm>

namespace pumice::kir {

std::vector<int> Kernel::arguments() const {
  std::vector<int> places;
  for (int i = 0; i < std::ssize(memories); ++i) {
    if (memories[i].kind != Memory::Kind::shared) places.push_back(i);
  }
  return places;
}

bool Kernel::has_images() const { return std::ranges::any_of(memories, &Memory::is_image); }

bool Kernel::uses(Op op) const {
  return std::ranges::any_of(code, [&](const Instruction& x) { return x.op == op; });
}

bool Kernel::uses(DType dtype) const {
  return std::ranges::any_of(code, [&](const Instruction& x) { return x.type.dtype == dtype; });
}

int64_t Kernel::shared_bytes() const {
  int64_t total = 0;
  for (const Memory& memory : memories)
    total += memory.kind == Memory::Kind::shared ? memory.bytes : 0;
  return total;
}

void Kernel::remove_dead_code() {
  std::vector<bool> is_live(code.size());
  for (size_t i = code.size(); i-- > 0;) {
    if (!is_live[i] && !has_effect(code[i].op)) continue;
    is_live[i] = true;
    for (const int operand : code[i].operands) is_live[operand] = true;
  }
  std::vector<int> new_place(code.size());
  std::vector<Instruction> kept;
  for (size_t i = 0; i < code.size(); ++i) {
    if (!is_live[i]) continue;
    for (int& operand : code[i].operands) operand = new_place[operand];
    new_place[i] = static_cast<int>(kept.size());
    kept.push_back(std::move(code[i]));
  }
  code = std::move(kept);
}

}  // namespace pumice::kir
