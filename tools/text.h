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
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

/// A model's names may hold anything. This has '?' for control characters and for what is not
/// UTF-8.
std::string printable(std::string_view text);

/// The same, with only the end of a text that is longer than `most` characters.
std::string shortened(std::string_view text, size_t most);

// These print only what is printable, and line breaks. Colour shows only on a terminal.

enum class Colour : uint8_t { red = 31, green = 32 };

/// A line of the result, on standard output.
void print_line(std::string_view line);
void print_line(Colour colour, std::string_view word, std::string_view rest);

/// A notice, on standard error.
void tell(std::string_view message);
void tell_error(std::string_view message);

/// Whether standard error is a terminal that can rewrite its last line.
bool has_status_line();
/// The next message, line or status replaces it.
void show_status(std::string_view status);

using Row = std::vector<std::string>;

/// `alignment` has a '<' or a '>' for each column.
void print_table(std::string_view alignment, const std::vector<Row>& rows);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

std::string lowercase(std::string text);

/// Such as "float32[1, 3, 224, 224]".
std::string describe_type(DType dtype, const Shape& shape);

/// Such as "51.2 MB".
std::string describe_bytes(int64_t bytes);

/// The first few, and how many more there are.
std::string abridge(const std::vector<std::string>& names);

/// Empty if it is not set.
std::string environment(const char* name);

}  // namespace pumice::cli
