#include "api/graph/examples.h"

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/scalar.h"
#include "ops/assumptions.h"

namespace pumice::drafting {
namespace {

/// Small, and with many divisors.
constexpr int64_t usual_size = 24;
constexpr int64_t max_size = int64_t{1} << 30U;
/// A mistake is reported only after all are tried.
constexpr size_t max_tries = 512;

const std::string& name_of(const Sym& variable) { return variable.atom()->name; }

std::vector<ops::Carried> tensors_of(const ops::Point& point) {
  std::vector<ops::Carried> all;
  for (const ops::Point::Value& value : point.values) all = concatenated(all, value.tensors);
  return all;
}

Sizes all_equal(const ops::Point& point, int64_t size) {
  Sizes sizes;
  for (const Sym& variable : point.variables()) sizes[name_of(variable)] = size;
  return sizes;
}

/// Low enough that a product of all the variables and of a model's fixed sizes fits in 64 bits.
int64_t top_of_range(const ops::Point& point) {
  const auto count = static_cast<int64_t>(all_equal(point, 1).size());
  return int64_t{1} << std::clamp<int64_t>(30 / std::max<int64_t>(count, 1), 6, 20);
}

/// The numbers that the operands mention, and some that are often wanted.
std::set<int64_t> candidates(const ops::Point& point, const Sizes& sizes) {
  std::set<int64_t> found = {1, 2, 3, 4, 5, 7, 16, 64, 1024};
  for (const ops::Carried& tensor : tensors_of(point)) {
    for (const Sym& extent : concatenated(tensor.shape, tensor.elements)) {
      found.insert(evaluate(extent, sizes));
    }
    if (tensor.array.dtype() != DType::i64 || tensor.array.size() > 16) continue;
    int64_t product = 1;
    int64_t sum = 0;
    for (int64_t i = 0; i < tensor.array.size(); ++i) {
      const int64_t number = read_element(tensor.array, i).integer();
      if (number < 1 || number > max_size) continue;
      product = std::min(product * number, max_size);
      sum += number;
      found.insert({number, number + 1});
    }
    found.insert({product, sum});
  }
  std::erase_if(found, [](int64_t size) { return size < 1 || size > max_size; });
  return found;
}

/// Each variable takes the fixed size that another operand has on the same axis from the right.
Sizes aligned(const ops::Point& point, Sizes sizes) {
  const std::vector<ops::Carried> tensors = tensors_of(point);
  for (const ops::Carried& x : tensors) {
    for (const ops::Carried& y : tensors) {
      for (size_t back = 1; back <= std::min(x.shape.size(), y.shape.size()); ++back) {
        const Atom* own = x.shape[x.shape.size() - back].atom();
        const Sym& other = y.shape[y.shape.size() - back];
        if (own == nullptr || !own->is_variable() || !other.is_constant()) continue;
        if (other.constant() > 1) sizes[own->name] = other.constant();
      }
    }
  }
  return sizes;
}

ops::Point with_variables(ops::Point point, const std::function<Sym(const std::string&)>& make) {
  Substitution substitution;
  for (const Sym& variable : point.variables())
    substitution.bind(variable, make(name_of(variable)));
  for (ops::Point::Value& value : point.values) {
    for (ops::Carried& tensor : value.tensors) {
      tensor.shape = map_each(tensor.shape, substitution);
      tensor.elements = map_each(tensor.elements, substitution);
    }
  }
  return point;
}

}  // namespace

Sizes likeliest_sizes(const ops::Point& point, const Sizes& preferred) {
  Sizes sizes = all_equal(point, usual_size);
  for (auto& [name, size] : sizes) size = preferred.contains(name) ? preferred.at(name) : size;
  return sizes;
}

std::vector<Sizes> other_sizes(const ops::Point& point, const Sizes& likeliest) {
  if (likeliest.empty()) return {};
  std::vector<Sizes> all = {aligned(point, likeliest)};
  const std::set<int64_t> numbers = candidates(point, likeliest);
  for (const Sizes& base : {likeliest, all_equal(point, 1)}) {
    for (const int64_t number : numbers) {
      for (const auto& [name, size] : base) all.emplace_back(base).at(name) = number;
      all.push_back(all_equal(point, number));
    }
  }
  // A size of 1 suits much, and says little about the others.
  std::stable_partition(all.begin(), all.end(), [](const Sizes& sizes) {
    return std::ranges::none_of(sizes, [](const auto& entry) { return entry.second == 1; });
  });
  all.resize(std::min(all.size(), max_tries));
  return all;
}

std::vector<Sizes> extreme_sizes(const ops::Point& point) {
  return {all_equal(point, 2), all_equal(point, top_of_range(point))};
}

ops::Point at_sizes(ops::Point point, const Sizes& sizes) {
  const int64_t top = top_of_range(point);
  return with_variables(std::move(point), [&](const std::string& name) {
    const int64_t size = sizes.at(name);
    return size == 1 ? 1 : Sym::size(name, {2, std::max(top, size)});
  });
}

ops::Point in_buckets(ops::Point point, const Sizes& sizes) {
  return with_variables(std::move(point), [&](const std::string& name) {
    return ops::bucket_of(name, sizes.at(name));
  });
}

}  // namespace pumice::drafting
