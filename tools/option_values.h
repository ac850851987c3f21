// The values of options, from their text. Those that are given the option's name throw InputError.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pictures/tensors.h"
#include "pumice/session.h"
#include "text.h"

namespace pumice::cli {

/// The place of `text` among `words`.
size_t parse_choice(const std::string& option, const std::string& text,
                    const std::vector<std::string>& words);
uint64_t parse_seed(const std::string& option, const std::string& text);
/// A whole number, not negative.
int64_t parse_count(const std::string& option, const std::string& text);
/// A number, not negative.
double parse_amount(const std::string& option, const std::string& text);
PictureSize parse_picture_size(const std::string& option, const std::string& text);
std::vector<double> parse_channel_values(const std::string& option, const std::string& text);

std::optional<SizeRange> parse_range(std::string_view text);
std::optional<std::string> parse_word(std::string_view text);

struct PairForm {
  std::string pattern;
  std::string example;
};

/// Where the name ends in NAME=VALUE. Both may hold '=', but a value only inside brackets.
size_t find_separator(std::string_view entry);

template <class T, class Parse>
std::map<std::string, T> parse_pairs(const std::string& option, const PairForm& form,
                                     const std::vector<std::string>& entries, const Parse& parse) {
  std::map<std::string, T> pairs;
  for (const std::string& entry : entries) {
    const size_t equals = find_separator(entry);
    const auto value = parse(std::string_view(entry).substr(equals + 1));
    if (equals == std::string::npos || equals == 0 || !value) {
      fail("{} takes {}, such as {}, not '{}'", option, form.pattern, form.example, entry);
    }
    const std::string name = entry.substr(0, equals);
    if (!pairs.emplace(name, *value).second) fail("{} is given twice for '{}'", option, name);
  }
  return pairs;
}

}  // namespace pumice::cli
