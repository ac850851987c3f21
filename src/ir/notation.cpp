#include "ir/notation.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::ir {
namespace {

using Digit = Layout::Digit;
using Spelling = std::vector<pumice::Layout::Axis>;

constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

std::string usual_letters(int rank) {
  if (rank == 1 || rank == 2) return rank == 1 ? "C" : "NC";
  const std::string onnx = onnx_axis_names(rank);
  return onnx.empty() ? std::string(alphabet.substr(0, rank)) : onnx;
}

/// Item `i` of `spelling` describes axis `order[i]`.
Layout meaning(const Spelling& spelling, const std::vector<int>& order) {
  std::vector<Digit> digits;
  std::vector<Digit> packs;
  for (size_t i = 0; i < order.size(); ++i) {
    const int64_t pack = spelling[i].pack;
    const int64_t multiple = std::lcm(spelling[i].alignment, pack);
    // Two neighbouring digits of one axis move nothing: they only pad it.
    digits.push_back({order[i], multiple});
    if (multiple > pack) digits.push_back({order[i], pack, multiple / pack});
    if (pack > 1) packs.push_back({order[i], 1, pack});
  }
  Layout layout(concatenated(std::move(digits), packs));
  for (size_t i = 0; i < order.size(); ++i) {
    for (const std::string& text : spelling[i].extensions) layout = layout.extended(order[i], text);
  }
  return layout;
}

/// The suffixes of the axis whose leading digit is at `place`.
pumice::Layout::Axis spell_axis(const Layout& layout, size_t place, Storage storage) {
  const std::vector<Digit>& digits = layout.digits();
  const Digit& leading = digits[place];
  pumice::Layout::Axis axis = {.pack = leading.unit};
  // For the innermost axis, [a=4] and [p=4] are the same order. Only a texel tells them apart.
  const bool is_texel = storage != Storage::buffer && place + 2 == digits.size();
  if (place + 1 < digits.size() && digits[place + 1].axis == leading.axis && !is_texel) {
    axis = {.alignment = leading.unit, .pack = digits[place + 1].unit};
  }
  for (const Layout::Extension& extension : layout.extensions()) {
    if (extension.axis == leading.axis) axis.extensions.push_back(extension.text);
  }
  return axis;
}

std::string spell(const Layout& layout, std::string_view letters, Storage storage) {
  Spelling spelling;
  std::vector<int> order;
  for (size_t place = 0; place < layout.digits().size(); ++place) {
    if (layout.digits()[place].count != 0) continue;
    order.push_back(layout.digits()[place].axis);
    spelling.push_back(spell_axis(layout, place, storage));
    spelling.back().name = letters[order.back()];
  }
  // A back end's own order may be beyond the suffixes. Its extension then says it all.
  if (!layout.extensions().empty() && meaning(spelling, order).digits() != layout.digits()) {
    for (pumice::Layout::Axis& axis : spelling) axis.alignment = axis.pack = 1;
  }
  return spelling.empty() ? "*" : join(spelling, "");
}

}  // namespace

std::string onnx_axis_names(int rank) {
  return rank == 3 ? "NCW" : rank == 4 ? "NCHW" : rank == 5 ? "NCDHW" : "";
}

std::string axis_letters(const Type& type) {
  const std::string usual = usual_letters(type.rank());
  std::string letters = type.axis_names;
  letters.resize(type.rank(), '*');
  const auto is_free = [&](char letter) { return !contains(letters, letter); };
  for (size_t axis = 0; axis < usual.size(); ++axis) {
    if (letters[axis] == '*' && is_free(usual[axis])) letters[axis] = usual[axis];
  }
  for (const char spare : usual + std::string(alphabet)) {
    const size_t axis = letters.find('*');
    if (axis != std::string::npos && is_free(spare)) letters[axis] = spare;
  }
  return letters;
}

std::vector<int> axis_order(const pumice::Layout& layout, std::string_view axis_names) {
  std::vector<int> unclaimed = sequence(0, static_cast<int>(axis_names.size()));
  if (layout.is_any()) return unclaimed;
  const std::string wanted = layout.names();
  require<LayoutError>(wanted.size() == axis_names.size(),
                       "the layout {} has {} axes, but the tensor has {}", layout, wanted.size(),
                       axis_names.size());
  std::vector<int> order(wanted.size(), -1);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i] == '*') continue;
    require<LayoutError>(contains(axis_names, wanted[i]),
                         "the layout {} has an axis {}, but the tensor's axes are {}", layout,
                         wanted.substr(i, 1), axis_names);
    order[i] = static_cast<int>(axis_names.find(wanted[i]));
    std::erase(unclaimed, order[i]);
  }
  for (const int axis : unclaimed) *std::ranges::find(order, -1) = axis;
  return order;
}

Layout layout_of(const pumice::Layout& layout, std::string_view axis_names) {
  const std::vector<int> order = axis_order(layout, axis_names);
  return layout.is_any() ? Layout::ordered(order) : meaning(layout.axes(), order);
}

Type declared_type(DType dtype, Syms shape, const pumice::Layout& layout) {
  Type type = Type::dense(dtype, std::move(shape));
  if (layout.is_any()) return type;
  type.axis_names = layout.names();
  require<LayoutError>(std::ssize(layout.axes()) == type.rank(),
                       "the layout {} has {} axes, but the shape {} has {}", layout,
                       layout.axes().size(), type.shape, type.rank());
  type.layout = layout_of(layout, type.axis_names);
  return type;
}

std::string layout_string(const Type& type) {
  // The verifier prints types that are broken.
  if (type.layout.rank() != type.rank()) return to_string(type.layout);
  return spell(type.layout, axis_letters(type), type.storage);
}

std::string to_string(const Layout& layout) {
  return layout_string({.shape = Syms(layout.rank()), .layout = layout});
}

}  // namespace pumice::ir
