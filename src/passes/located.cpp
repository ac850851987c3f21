#include "passes/located.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/inverse.h"

namespace pumice::passes {

using ir::Expr;

std::optional<Located> Located::find(const ir::Node& producer, const ir::Store& store,
                                     const Expr& load) {
  if (!ir::index_syms(load.args())) return std::nullopt;
  Located at;
  for (const ir::Axis& axis :
       concatenated(producer.axes, producer.is_inner(store) ? producer.inner : ir::Axes())) {
    if (axis.extent == 1) continue;
    const auto place = std::ranges::find(store.index, axis.index);
    if (place == store.index.end()) return std::nullopt;
    at.bind(axis.index, load.args()[place - store.index.begin()]);
  }
  return at;
}

std::optional<Located> Located::through_views(const ir::Node& producer, const ir::Store& store,
                                              const Syms& shape, const ir::Exprs& index) {
  const Syms element = indices_of(ir::make_axes("j", shape));
  std::optional<Inverse> inverse = invert(producer.axes, store.index, shape, element);
  if (!inverse) {  // a reshape that both splits and joins axes
    const Syms flat = {product(shape)};
    inverse = invert(producer.axes, ir::reshape_index(store.index, shape, flat), flat,
                     ir::reshape_index(element, shape, flat));
  }
  if (!inverse) return std::nullopt;
  Located at;
  for (size_t i = 0; i < producer.axes.size(); ++i) {
    if (producer.axes[i].extent == 1) continue;
    at.bind(producer.axes[i].index, ir::substitute(Expr::index(inverse->point[i]), element, index));
  }
  return at;
}

void Located::bind(const Sym& variable, const Expr& value) {
  variables_.push_back(variable);
  values_.push_back(value);
}

Expr Located::operator()(const Expr& expr) const {
  return ir::substitute(expr, variables_, values_);
}

bool Located::walks_row(const ir::Node& producer, const ir::Axis& axis) const {
  const auto where = [&](const ir::Axis& own) { return (*this)(Expr::index(own.index)).sym(); };
  return extents_of(producer.inner) == Syms{axis.extent} &&
         contains(variables_, producer.inner[0].index) && where(producer.inner[0]) == axis.index &&
         std::ranges::none_of(producer.axes, [&](const ir::Axis& own) {
           return depends_on(where(own), axis.index);
         });
}

}  // namespace pumice::passes
