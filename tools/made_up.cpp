#include "made_up.h"

#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "elements.h"
#include "text.h"

namespace pumice::cli {
namespace {

/// The first axis is most often a batch. Any other may be a picture's side, which has to survive
/// several halvings.
int64_t default_size(size_t axis) { return axis == 0 ? 1 : 64; }

/// The sizes chosen so far, by the dimension's name.
using Sizes = std::map<std::string, int64_t>;

Shape choose_shape(const Port& port, Sizes& chosen) {
  if (!port.shape) fail("input '{}' has no declared shape, so give it with -i", port.name);
  Shape shape;
  for (const Dimension& axis : *port.shape) {
    if (axis.size) {
      shape.push_back(*axis.size);
      continue;
    }
    const std::string name =
        axis.name.empty() ? fmt::format("{}[{}]", port.name, shape.size()) : axis.name;
    shape.push_back(chosen.try_emplace(name, default_size(shape.size())).first->second);
  }
  return shape;
}

/// The standard's distributions differ between libraries; its engines do not.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// In [0, 1).
  double uniform() { return std::ldexp(static_cast<double>(engine_() >> 11), -53); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  std::mt19937_64 engine_;
};

double draw(DType dtype, bool starts_row, Random& random) {
  if (is_float(dtype)) return random.normal();
  // Bytes are pixels or quantized values.
  if (dtype == DType::u8) return std::floor(256 * random.uniform());
  if (dtype == DType::i8) return std::floor(256 * random.uniform()) - 128;
  // Only 0 and 1 suit token ids, segment ids and masks alike. A row starts with 1, so that no mask
  // hides all of it.
  return starts_row || random.uniform() < 0.75 ? 1 : 0;
}

Array make_up(DType dtype, const Shape& shape, Random& random) {
  Array array(dtype, shape);
  const int64_t row = shape.empty() ? 1 : shape.back();
  for (int64_t i = 0; i < array.size(); ++i)
    set_element(array, i, draw(dtype, i % row == 0, random));
  return array;
}

void announce(const Sizes& chosen, uint64_t seed) {
  std::vector<std::string> sizes;
  for (const auto& [name, size] : chosen) sizes.push_back(fmt::format("{}={}", name, size));
  tell(fmt::format("made up the inputs from seed {}{}", seed,
                   sizes.empty() ? "" : ", with " + join(sizes) + " (--dim sets a named size)"));
}

}  // namespace

Feeds make_up_inputs(const std::vector<Port>& ports, uint64_t seed) {
  Random random(seed);
  Sizes chosen;
  Feeds feeds;
  for (const Port& port : ports) {
    feeds[port.name] = make_up(port.dtype.value_or(DType::f32), choose_shape(port, chosen), random);
  }
  if (!ports.empty()) announce(chosen, seed);
  return feeds;
}

}  // namespace pumice::cli
