// Layout strings: one that is accepted reads back the same, and has a meaning that spells the same.
#include "base/error.h"
#include "ir/notation.h"
#include "target.h"

void pumice::fuzz::read(std::string_view input) {
  const Layout layout(input);
  invariant(Layout(to_string(layout)) == layout, "{} does not read back", layout);
  if (layout.axes().size() > 16) return;
  const ir::Type type = ir::declared_type(DType::f32, Syms(layout.axes().size(), 3), layout);
  const std::string spelled = ir::layout_string(type);
  for (const Sym& extent : type.layout.padded(type.shape)) {
    // A common multiple of two large numbers has no spelling.
    if (extent.constant() > INT32_MAX) return;
  }
  invariant(ir::layout_of(spelled, ir::axis_letters(type)) == type.layout, "{} is spelled {}",
            layout, spelled);
}
