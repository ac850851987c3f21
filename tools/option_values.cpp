#include "option_values.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace pumice::cli {
namespace {

/// Not every standard library has from_chars for floats.
std::optional<double> parse_real(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == 0 && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Two whole numbers with `separator` between them.
template <class Pair>
std::optional<Pair> parse_two(std::string_view text, char separator) {
  const size_t middle = text.find(separator);
  if (middle == std::string_view::npos) return std::nullopt;
  const auto first = parse_number<int64_t>(text.substr(0, middle));
  const auto second = parse_number<int64_t>(text.substr(middle + 1));
  return first && second ? std::optional(Pair{*first, *second}) : std::nullopt;
}

}  // namespace

size_t parse_choice(const std::string& option, const std::string& text,
                    const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, text);
  if (found == words.end()) fail("{} is {}, not '{}'", option, join(words, " or "), text);
  return found - words.begin();
}

uint64_t parse_seed(const std::string& option, const std::string& text) {
  const auto seed = parse_number<uint64_t>(text);
  if (!seed) fail("{} takes a whole number from 0 to 2^64 - 1, not '{}'", option, text);
  return *seed;
}

int64_t parse_count(const std::string& option, const std::string& text) {
  const auto count = parse_number<int64_t>(text);
  if (!count || *count < 0) fail("{} takes a whole number of 0 or more, not '{}'", option, text);
  return *count;
}

double parse_amount(const std::string& option, const std::string& text) {
  const auto amount = parse_real(text);
  // The bound keeps a time within what a clock can count.
  if (!amount || *amount < 0 || *amount > 1e9) {
    fail("{} takes a number from 0 to 1e9, not '{}'", option, text);
  }
  return *amount;
}

PictureSize parse_picture_size(const std::string& option, const std::string& text) {
  const auto size = parse_two<PictureSize>(text, 'x');
  if (!size || size->width < 1 || size->height < 1) {
    fail("{} takes WIDTHxHEIGHT, such as 640x480, not '{}'", option, text);
  }
  return *size;
}

std::vector<double> parse_channel_values(const std::string& option, const std::string& text) {
  std::vector<double> values;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    const auto value = parse_real(text.substr(start, end - start));
    if (!value)
      fail("{} takes a number, or one for each channel with commas, not '{}'", option, text);
    values.push_back(*value);
  }
  return values;
}

std::optional<SizeRange> parse_range(std::string_view text) {
  return parse_two<SizeRange>(text, ':');
}

std::optional<std::string> parse_word(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(std::string(text));
}

size_t find_separator(std::string_view entry) {
  int depth = 0;
  for (size_t i = entry.size(); i-- > 0;) {
    if (entry[i] == ']') ++depth;
    if (entry[i] == '[') --depth;
    if (entry[i] == '=' && depth <= 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace pumice::cli
