#include "runtime/buckets.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"

namespace pumice::runtime {
namespace {

struct DynamicAxis {
  size_t input;
  size_t axis;
  int64_t size;
};

/// A name that stands for `size` in `sizes`. Exporters do give one name to axes that differ, and
/// ONNX Runtime lets them.
std::string claim(std::string name, int64_t size, Sizes& sizes) {
  while (sizes.emplace(name, size).first->second != size) name += '\'';
  return name;
}

/// Those that have no variable yet, the smallest first.
std::vector<DynamicAxis> dynamic_axes(std::span<const Port> ports, std::span<const Syms> shapes) {
  std::vector<DynamicAxis> axes;
  for (size_t input = 0; input < ports.size(); ++input) {
    const auto& declared = ports[input].shape;
    for (size_t axis = 0; axis < shapes[input].size(); ++axis) {
      const int64_t size = shapes[input][axis].constant();
      if (shapes[input][axis].is_constant() && size > 2 && !(declared && (*declared)[axis].size))
        axes.push_back({input, axis, size});
    }
  }
  std::ranges::stable_sort(axes, {}, &DynamicAxis::size);
  return axes;
}

/// Gives the axes that grow their variables, and returns those by length.
std::map<int64_t, Sym> bind_state(std::span<const Link> links, std::span<const Shape> shapes,
                                  ops::Example& example) {
  std::map<int64_t, Sym> lengths;
  for (const Link& link : links) {
    const int64_t length = link.axis < 0 ? 0 : shapes[link.input][link.axis];
    if (length < 2) continue;
    if (!lengths.contains(length)) {
      const std::string name = claim("state", length, example.sizes);
      lengths[length] =
          length <= short_state ? Sym::size(name, {2, short_state}) : ops::bucket_of(name, length);
    }
    example.shapes[link.input][link.axis] = lengths[length];
  }
  return lengths;
}

void bind_sizes(std::span<const Port> ports, std::span<const Shape> shapes,
                std::span<const Link> links, ops::Example& example) {
  const std::map<int64_t, Sym> lengths = bind_state(links, shapes, example);
  std::map<int64_t, Sym> addends = {{1, 1}, {2, 2}};
  for (const auto& [input, axis, size] : dynamic_axes(ports, example.shapes)) {
    Sym& extent = example.shapes[input][axis];
    for (const auto& [length, variable] : lengths) {
      if (extent.is_constant() && addends.contains(size - length))
        extent = variable + addends[size - length];
    }
    if (!extent.is_constant()) continue;
    const Port& port = ports[input];
    const std::string name = port.shape ? (*port.shape)[axis].name : "";
    addends[size] = extent = ops::bucket_of(
        claim(name.empty() ? message("{}.{}", port.name, axis) : name, size, example.sizes), size);
  }
}

}  // namespace

Bucket find_bucket(std::span<const Port> ports, std::span<const Shape> shapes,
                   std::span<const Link> links, bool exact) {
  Bucket bucket;
  bucket.example.shapes = map_each(shapes, [](const Shape& shape) { return ir::to_syms(shape); });
  if (!exact) bind_sizes(ports, shapes, links, bucket.example);
  bucket.key = Fingerprint::of(bucket.example.shapes);
  return bucket;
}

}  // namespace pumice::runtime
