#include "kir/listing.h"

namespace pumice::kir {

std::string list_statements(const Kernel& kernel, size_t depth,
                            const std::function<std::string(int)>& statement) {
  std::string text;
  for (int place = 0; place < std::ssize(kernel.code); ++place) {
    const Op op = kernel.code[place].op;
    if (op == Op::constant) continue;
    if (op == Op::end) --depth;
    text += std::string(2 * depth, ' ') + statement(place) + "\n";
    if (op == Op::when || op == Op::loop) ++depth;
  }
  return text;
}

}  // namespace pumice::kir
