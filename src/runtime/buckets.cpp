#include "runtime/buckets.h"

#include "base/lists.h"
#include "base/text.h"

namespace pumice::runtime {

Bucket find_bucket(std::span<const Port> ports, std::span<const Shape> shapes, bool exact) {
  Bucket bucket;
  Sizes& sizes = bucket.example.sizes;
  for (size_t input = 0; input < ports.size(); ++input) {
    const Port& port = ports[input];
    Syms& shape = bucket.example.shapes.emplace_back(ir::to_syms(shapes[input]));
    for (size_t axis = 0; axis < shape.size() && !exact; ++axis) {
      const int64_t size = shapes[input][axis];
      const Dimension declared = port.shape ? (*port.shape)[axis] : Dimension();
      if (declared.size || size <= 2) continue;
      // Exporters do give one name to axes that differ, and ONNX Runtime lets them.
      std::string name = declared.name.empty() ? message("{}.{}", port.name, axis) : declared.name;
      while (sizes.emplace(name, size).first->second != size) name += '\'';
      shape[axis] = ops::bucket_of(name, size);
      if (!shape[axis].is_constant()) add_unique(bucket.variables, shape[axis]);
    }
  }
  bucket.key = Fingerprint::of(bucket.example.shapes);
  return bucket;
}

}  // namespace pumice::runtime
