// Building messages. Anything with a to_string, and any list of such things, can be an argument.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace pumice {

std::string number_to_text(double value);
std::string substitute_fields(std::string_view pattern, std::initializer_list<std::string> fields);

template <class T>
std::string to_text(const T& value);

/// The items with `separator` between them.
template <class Items>
std::string join(const Items& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += to_text(item);
    first = false;
  }
  return text;
}

template <class T>
std::string to_text(const T& value) {
  if constexpr (std::is_constructible_v<std::string, const T&>) {
    return std::string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return number_to_text(value);
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return "[" + join(value) + "]";
  }
}

/// Replaces each "{}" with the next argument. Keeps fmt's headers out of every source file.
template <class... Args>
std::string message(std::string_view pattern, const Args&... args) {
  return substitute_fields(pattern, {to_text(args)...});
}

std::string lowercase(std::string_view text);

}  // namespace pumice
