#include "runtime/encoding.h"

#include <bit>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::runtime {
namespace {

using ir::Expr;

Expr dequantized(const Expr& code, const Quantization& quantization, DType dtype) {
  return ((code.cast(DType::f32) - quantization.zero_point) * quantization.scale).cast(dtype);
}

Expr quantized(const Expr& number, const Quantization& quantization, DType dtype) {
  const auto bound = [&](Scalar code) { return Expr(static_cast<double>(code.integer())); };
  const Expr code = round(number.cast(DType::f32) / quantization.scale) + quantization.zero_point;
  return min(max(code, bound(lowest(dtype))), bound(highest(dtype))).cast(dtype);
}

/// Puts a new edge beyond `edge`, and a map between the two. Fusion moves that into a neighbour.
void add_codes(ir::Graph& graph, ir::ValueId& edge, DType codes, const Quantization& quantization) {
  const ir::ValueId inner = std::exchange(edge, graph.add(graph.values[edge]));
  const bool is_input = graph.values[inner].role == ir::Value::Role::input;
  graph.values[inner].role = ir::Value::Role::intermediate;
  const ir::Type& type = graph.values[inner].type;
  if (contains(type.shape, 0)) return;
  ir::Node map = {.axes = ir::make_axes("i", type.shape)};
  const Syms index = indices_of(map.axes);
  if (is_input) {
    const Expr code = Expr::load(edge, codes, ir::index_exprs(index));
    map.stores = {{inner, index, dequantized(code, quantization, type.dtype)}};
  } else {
    const Expr number = Expr::load(inner, type.dtype, ir::index_exprs(index));
    map.stores = {{edge, index, quantized(number, quantization, codes)}};
  }
  graph.nodes.insert(is_input ? graph.nodes.begin() : graph.nodes.end(), std::move(map));
}

}  // namespace

Encoding Encoding::of(ir::Format format) {
  if (format == ir::Format{ir::Layout::row_major(format.layout.rank())}) return {};
  const Fingerprint key = Fingerprint::of(format);
  return {.format = std::make_shared<const ir::Format>(std::move(format)), .format_key = key};
}

bool Encoding::can_stand_for(DType type) const {
  if (dtype.value_or(type) == type) return true;
  return quantization ? is_float(type) : dtype == DType::f16 && type == DType::f32;
}

ir::Type Encoding::stored(DType type, Syms shape) const {
  if (!format) return ir::Type::dense(dtype.value_or(type), std::move(shape));
  return {dtype.value_or(type), std::move(shape), format->layout, format->storage};
}

Fingerprint Encoding::fingerprint() const {
  Fingerprint result = format_key;
  if (dtype) result.add(*dtype);
  if (quantization) result.add(std::bit_cast<uint64_t>(*quantization));
  return result;
}

void require_fit(const Encoding& encoding, DType dtype, size_t rank, const std::string& name) {
  require<InputError>(encoding.can_stand_for(dtype), "output '{}' is {}, but its tensor is {}",
                      name, dtype, encoding.dtype.value_or(dtype));
  if (!encoding.format) return;
  require<LayoutError>(encoding.format->layout.rank() == static_cast<int>(rank),
                       "output '{}' has {} axes, but its layout has {}", name, rank,
                       encoding.format->layout.rank());
}

void encode_edge(ir::Graph& graph, ir::ValueId& edge, const Encoding& encoding) {
  const ir::Value& value = graph.values[edge];
  require_fit(encoding, value.type.dtype, value.type.shape.size(), value.name);
  ir::Type stored = encoding.stored(value.type.dtype, value.type.shape);
  stored.axis_names = value.type.axis_names;
  // Loads and stores convert between fp32 and fp16 by themselves.
  if (encoding.quantization && stored.dtype != value.type.dtype)
    add_codes(graph, edge, stored.dtype, *encoding.quantization);
  graph.values[edge].type = std::move(stored);
}

}  // namespace pumice::runtime
