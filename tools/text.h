// Text for people, and from them.
#pragma once

#include <fmt/format.h>

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.h"
#include "pumice/error.h"

namespace pumice::cli {

/// Throws InputError.
template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> pattern, Values&&... values) {
  throw InputError(fmt::format(pattern, std::forward<Values>(values)...));
}

/// Unset unless the whole of `text` is a number that `T` can hold.
template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// A model's names may hold anything, so these three print '?' for a control character.

/// A line of the result, on standard output.
void print_line(std::string_view line);

/// Progress, a notice or an error, on standard error.
void tell(std::string_view message);

using Row = std::vector<std::string>;

/// `alignment` has a '<' or a '>' for each column.
void print_table(std::string_view alignment, const std::vector<Row>& rows);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Such as "float32[1, 3, 224, 224]".
std::string describe_type(DType dtype, const Shape& shape);

/// Such as "51.2 MB".
std::string describe_bytes(int64_t bytes);

/// The first few, and how many more there are.
std::string abridge(const std::vector<std::string>& names);

}  // namespace pumice::cli
