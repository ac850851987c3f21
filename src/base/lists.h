// Small helpers for vectors.
#pragma once

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

namespace pumice {

/// `function` of each item.
template <class Items, class Function>
auto map_each(const Items& items, const Function& function) {
  std::vector<std::decay_t<decltype(function(*items.begin()))>> result;
  result.reserve(items.size());
  for (const auto& item : items) result.push_back(function(item));
  return result;
}

template <class Items, class T>
bool contains(const Items& items, const T& item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

/// Appends `item` unless it is there already.
template <class T>
void add_unique(std::vector<T>& items, const T& item) {
  if (!contains(items, item)) items.push_back(item);
}

template <class T>
std::vector<T> concatenated(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Items `begin` to `end - 1`.
template <class T>
std::vector<T> sublist(const std::vector<T>& items, size_t begin, size_t end) {
  return {items.data() + begin, items.data() + end};
}

/// The integers from `begin` to `end - 1`.
inline std::vector<int> sequence(int begin, int end) {
  std::vector<int> result(std::max(end - begin, 0));
  std::iota(result.begin(), result.end(), begin);
  return result;
}

}  // namespace pumice
