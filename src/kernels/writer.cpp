#include "kernels/writer.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/fitting.h"
#include "kernels/math.h"
#include "kernels/narrow.h"
#include "kernels/packed_codes.h"

namespace pumice::kernels {

using ir::Expr;
using kir::Value;

namespace {

/// Whether a select's condition may stand between a load and memory that is not there: it is about
/// the position, or was before a gather put an index from data in that position's place.
bool is_bounds_test(const Expr& condition) {
  FingerprintMap<bool> holds;
  for (const Expr& expr : ir::subexpressions({&condition, 1})) {
    const bool is_operation = expr.kind() == Expr::Kind::apply || expr.kind() == Expr::Kind::cast;
    holds[expr.fingerprint()] =
        expr.is_positional() || expr.dtype() == DType::i32 ||
        (is_operation && std::ranges::all_of(expr.args(), [&](const Expr& arg) {
           return holds[arg.fingerprint()];
         }));
  }
  return holds[condition.fingerprint()];
}

bool guards_loads(const Expr& expr) {
  if (!expr.is(ScalarOp::select)) return false;
  const auto is_indirect = [](const Expr& load) { return !ir::index_syms(load.args()); };
  return expr.args()[0].is_positional() ||
         (is_bounds_test(expr.args()[0]) &&
          std::ranges::any_of(ir::loads_in(std::span(expr.args()).subspan(1)), is_indirect));
}

}  // namespace

/// Evaluates expressions at one point, each under a guard: it loads only where that is true.
class Writer::Evaluator {
 public:
  Evaluator(Writer& k, const Point& point, const kir::Values& results)
      : k_(k), results_(results), exists_(k.all(point.conditions)) {
    for (const auto& [variable, value] : point.coordinates) at_.bind(variable, value);
  }

  Value exists() const { return exists_; }
  Syms index(const Syms& index) const { return map_each(index, std::cref(at_)); }

  Value evaluate(const Expr& expr, Value guard) {
    const Fingerprint key = Fingerprint::of(expr, guard.place());
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    if (const auto outer = known_outside(expr, guard)) return *outer;
    return known_[key] = evaluate_anew(expr, guard);
  }

  /// `expr` where `guard` is true, and `otherwise` elsewhere.
  Value evaluate_or(const Expr& expr, Value guard, const Expr& otherwise) {
    const Value value = evaluate(expr, guard);
    if (otherwise.is_number(0) && is_zero_when_guarded(expr, guard)) return value;
    return select(guard, value, evaluate(otherwise, guard));
  }

 private:
  Value narrowed(Value guard, Value condition) {
    const Value both = guard & condition;
    if (both.place() > guard.place()) outer_guards_.emplace(both.place(), guard.place());
    return both;
  }

  /// What is known under a wider guard serves under this one. Otherwise each select of a chain
  /// would evaluate all those before it twice more.
  std::optional<Value> known_outside(const Expr& expr, Value guard) const {
    for (auto outer = outer_guards_.find(guard.place()); outer != outer_guards_.end();
         outer = outer_guards_.find(outer->second)) {
      const auto found = known_.find(Fingerprint::of(expr, outer->second));
      if (found != known_.end()) return found->second;
    }
    return std::nullopt;
  }

  /// A guarded load gives zero, so padding costs nothing more.
  bool is_zero_when_guarded(const Expr& expr, Value guard) const {
    if (expr.is_number(0)) return true;
    if (known_outside(expr, guard)) return false;
    if (expr.kind() == Expr::Kind::cast) return is_zero_when_guarded(expr.args()[0], guard);
    if (expr.is(ScalarOp::select))
      return expr.args()[2].is_number(0) && is_zero_when_guarded(expr.args()[1], guard);
    return expr.kind() == Expr::Kind::load;
  }

  Value evaluate_anew(const Expr& expr, Value guard) {
    require_supported(expr.dtype());
    const ir::Exprs& args = expr.args();
    switch (expr.kind()) {
      case Expr::Kind::literal: return k_.constant(expr.scalar(), widened(expr.dtype()));
      case Expr::Kind::index: return narrow_index(expr.sym());
      case Expr::Kind::nonnegative: return k_.nonnegative(at_(expr.sym()));
      case Expr::Kind::result: return results_.at(expr.value());
      case Expr::Kind::load: return load(expr, guard);
      case Expr::Kind::cast: return cast(expr, guard);
      case Expr::Kind::checked_index: return checked_index(expr, guard);
      case Expr::Kind::apply: break;
    }
    if (guards_loads(expr)) {
      const Value condition = evaluate(args[0], guard);
      if (args[2].is_number(0)) return evaluate_or(args[1], narrowed(guard, condition), args[2]);
      const Value yes = evaluate(args[1], narrowed(guard, condition));
      return select(condition, yes, evaluate(args[2], narrowed(guard, !condition)));
    }
    const auto operands = map_each(args, [&](const Expr& arg) { return evaluate(arg, guard); });
    return compute(expr.op(), args.back().dtype(), operands);
  }

  void require_supported(DType dtype) const {
    require<UnsupportedError>(dtype != DType::f64 || k_.task_.target.features.fp64,
                              "{} has no {} arithmetic", k_.task_.target.name, dtype);
  }

  /// The range is the node's own. Threads beyond its end reach further, but store nothing.
  Value narrow_index(const Sym& a) {
    require<UnsupportedError>(a.range().fits_int32(),
                              "a tensor is too large: {} exceeds the 32 bits of an index", a);
    return k_.value(at_(a));
  }

  Value cast(const Expr& expr, Value guard) {
    const auto code = expr.dtype() == DType::f32 ? PackedCode::converted_by(expr) : std::nullopt;
    const Expr& from = expr.args()[0];
    if (from.kind() == Expr::Kind::index && !from.sym().range().fits_int32())
      return convert(k_.wide_value(at_(from.sym())), DType::i64, expr.dtype());
    if (!code) return convert(evaluate(from, guard), from.dtype(), expr.dtype());
    const Value word = evaluate(code->word, guard);
    return decode_field(word, evaluate(code->first_bit, guard), code->dtype);
  }

  Value load(const Expr& expr, Value guard) {
    const Syms extents = k_.task_.graph.values[expr.value()].stored_shape();
    Syms index;
    for (const Expr& coordinate : expr.args()) {
      if (coordinate.kind() == Expr::Kind::index) {
        index.push_back(at_(coordinate.sym()));
        continue;
      }
      // An index from data is only promised to be in range where the guard holds.
      const Value given = evaluate(coordinate, guard);
      index.push_back(k_.index(select(guard, given, given.like(0)), extents[index.size()]));
    }
    return k_.tensor(expr.value()).load(index, guard);
  }

  Value checked_index(const Expr& expr, Value guard) {
    const Value given = evaluate(expr.args()[0], guard);
    const Value extent = k_.value(expr.sym()).cast(given.dtype());
    const Value index = select(given < 0, given + extent, given);
    const Value is_valid = (index.like(0) <= index) & (index < extent);
    k_.note_fault(guard & !is_valid);
    return select(is_valid, index, index.like(0)).cast(DType::i32);
  }

  Writer& k_;
  const kir::Values& results_;
  Value exists_;
  Substitution at_;
  FingerprintMap<Value> known_;
  std::map<int, int> outer_guards_;
};

kir::Dialect dialect_of(const Target& target) {
  const Features& features = target.features;
  return {features.fp16,     features.storage16,
          features.storage8, target.limits.grid_width,
          features.int64,    target.features.has_strict_floats};
}

bool reads_sizes(const ir::Graph& graph, const ir::Node& node) {
  return !node.sizes().empty() ||
         std::ranges::any_of(concatenated(node.inputs(), node.outputs()), [&](ir::ValueId id) {
           return !std::ranges::all_of(graph.values[id].stored_shape(), &Sym::is_constant);
         });
}

Writer::Writer(const Task& task, kir::Launch launch)
    : Builder(launch, dialect_of(task.target)), task_(task) {
  const auto declare = [&](kir::Memory::Kind kind, std::string_view prefix, ir::ValueId id) {
    const std::string name = message("{}{}", prefix, tensors_.size());
    tensors_.emplace(id, Accessor(*this, kind, name, task.graph.values[id]));
  };
  for (const ir::ValueId id : task.node.inputs()) declare(kir::Memory::Kind::input, "in", id);
  for (const ir::ValueId id : task.node.outputs()) declare(kir::Memory::Kind::output, "out", id);
  for (const ir::Node& stage : task.node.stages) {
    for (const ir::ValueId id : stage.outputs()) declare(kir::Memory::Kind::shared, "local", id);
  }
  if (reads_sizes(task.graph, task.node)) {
    const auto sizes = kir::Buffer::input(*this, "sizes", DType::i32, std::ssize(task.sizes));
    for (int64_t i = 0; i < std::ssize(task.sizes); ++i) define(task.sizes[i], sizes[i]);
  }
  if (task.node.checks_indices()) {
    status_ = kir::Buffer::output(*this, "status", DType::u32);
    faulted_.emplace(boolean(false));
  }
}

void Writer::note_fault(Value happened) { faulted_.value().set(faulted_.value().get() | happened); }

kir::Kernel Writer::complete() {
  if (status_ && faulted_) {
    const Value one = number(1, DType::u32);
    when(faulted_->get(), [&] { status_->atomic_or(0, one); });
  }
  kir::Kernel kernel = finish();
  fit_to_target(kernel, task_.target);
  return kernel;
}

Value Writer::all(std::span<const Sym> conditions) {
  Value holds = boolean(true);
  for (const Sym& condition : conditions) holds = holds & nonnegative(condition);
  return holds;
}

Value Writer::evaluate(const Expr& expr, const Point& point, const kir::Values& results) {
  Evaluator evaluator(*this, point, results);
  return evaluator.evaluate(expr, evaluator.exists());
}

Value Writer::evaluate_or(const Expr& expr, const Point& point, Scalar otherwise,
                          const kir::Values& results) {
  Evaluator evaluator(*this, point, results);
  return evaluator.evaluate_or(expr, evaluator.exists(), Expr::literal(otherwise, expr.dtype()));
}

void Writer::store(const ir::Node& node, std::span<const Outcome> outcomes, bool inner) {
  std::vector<ir::Store> stores = node.stores;
  std::erase_if(stores, [&](const ir::Store& store) {
    return store.is_block_sum || node.is_inner(store) != inner;
  });
  // Every load comes before any store, so that they are all in flight together.
  std::vector<std::vector<Accessor::Element>> elements(stores.size());
  for (const auto& [point, results] : outcomes) {
    Evaluator at(*this, point, results);
    for (size_t i = 0; i < stores.size(); ++i) {
      const ir::Store& store = stores[i];
      const Value happens = at.exists() & all(at.index(store.conditions));
      // An image checks that it is given every lane of a texel, even one that is padding.
      const Value element = happens.is_false() ? number(0, widened(store.element.dtype()))
                                               : at.evaluate(store.element, happens);
      elements[i].push_back({at.index(store.index), element, happens});
    }
  }
  for (size_t i = 0; i < stores.size(); ++i) tensor(stores[i].value).store(elements[i]);
}

void Writer::store_element(ir::ValueId id, const Syms& index, Value element, Value guard) {
  const Syms& shape = task_.graph.values[id].type.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) guard = guard & less(index[axis], shape[axis]);
  tensor(id).store(std::vector<Accessor::Element>{{index, element, guard}});
}

void Writer::prefetch(const Point& point) {
  const kir::Values no_results;
  Evaluator at(*this, point, no_results);
  // Below a select, a load may need another guard.
  const std::function<void(const Expr&)> visit =
      [&, seen = FingerprintMap<bool>()](const Expr& expr) mutable {
        if (std::exchange(seen[expr.fingerprint()], true)) return;
        if (guards_loads(expr)) return;
        if (expr.kind() != Expr::Kind::load) {
          std::ranges::for_each(expr.args(), std::cref(visit));
        } else if (ir::index_syms(expr.args())) {
          at.evaluate(expr, at.exists());
        }
      };
  for (const ir::Store& store : task_.node.stores) {
    if (store.conditions.empty()) visit(store.element);
  }
}

}  // namespace pumice::kernels
