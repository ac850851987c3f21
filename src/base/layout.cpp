// The grammar of layout strings:
//
//   layout = axis, {axis}
//   axis   = (letter | "*"), {"[", ("a=", number | "p=", number | name, ":", data), "]"}
#include "pumice/layout.h"

#include <algorithm>

#include "base/error.h"

namespace pumice {
namespace {

// Not <cctype>'s, which follow the locale.
bool is_letter(char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }
bool is_in_data(char c) { return is_printable(c) && c != '[' && c != ']'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<Layout::Axis> axes() {
    std::vector<Layout::Axis> all = {axis()};
    while (position_ < text_.size()) all.push_back(axis());
    return all;
  }

 private:
  Layout::Axis axis() {
    Layout::Axis result = {.name = next()};
    expect(result.name == '*' || is_letter(result.name), position_, "expected a letter or '*'");
    expect(result.name == '*' || names_.find(result.name) == std::string::npos, position_,
           message("there is already an axis {}", std::string(1, result.name)));
    names_ += text_[position_++];
    std::vector<std::string_view> keys;
    while (skip('[')) {
      const size_t start = position_;
      const std::string_view key = take(is_in_name);
      expect(std::ranges::find(keys, key) == keys.end(), start,
             message("this axis already has '{}'", key));
      keys.push_back(key);
      suffix(result, key, start);
      expect(skip(']'), position_, "expected ']'");
    }
    return result;
  }

  /// What follows `key`, which began at `start`.
  void suffix(Layout::Axis& axis, std::string_view key, size_t start) {
    const std::string_view choices = "expected a=N, p=N or name:data";
    expect(!key.empty(), start, choices);
    if (skip(':')) {
      const std::string_view data = take(is_in_data);
      expect(!data.empty(), position_, "expected the extension's data");
      axis.extensions.push_back(message("{}:{}", key, data));
      return;
    }
    expect(key == "a" || key == "p", start, choices);
    expect(skip('='), position_, "expected '='");
    (key == "a" ? axis.alignment : axis.pack) = number();
  }

  int64_t number() {
    const size_t start = position_;
    int64_t value = 0;
    for (const char digit : take(is_digit)) {
      value = value * 10 + (digit - '0');
      expect(value <= INT32_MAX, start, "the number is too large");
    }
    expect(value >= 1, start, "expected a whole number of at least 1");
    return value;
  }

  char next() const { return position_ < text_.size() ? text_[position_] : '\0'; }

  bool skip(char c) {
    if (next() != c) return false;
    ++position_;
    return true;
  }

  std::string_view take(bool (*belongs)(char)) {
    const size_t start = position_;
    while (belongs(next())) ++position_;
    return text_.substr(start, position_ - start);
  }

  void expect(bool holds, size_t position, std::string_view problem) const {
    if (holds) return;
    std::string shown(text_);
    std::ranges::replace_if(
        shown, [](char c) { return !is_printable(c); }, '?');
    fail<LayoutError>("the layout '{}' is malformed at character {}: {}\n  {}\n  {}^", shown,
                      position + 1, problem, shown, std::string(position, ' '));
  }

  std::string_view text_;
  size_t position_ = 0;
  std::string names_;
};

}  // namespace

Layout::Layout(std::string_view text) : axes_(Parser(text).axes()) {
  if (axes_.size() == 1 && axes_[0] == Axis()) axes_.clear();
}

std::string Layout::names() const {
  std::string letters;
  for (const Axis& axis : axes_) letters += axis.name;
  return letters;
}

std::string to_string(const Layout::Axis& axis) {
  std::string text(1, axis.name);
  if (axis.alignment != 1) text += message("[a={}]", axis.alignment);
  if (axis.pack != 1) text += message("[p={}]", axis.pack);
  for (const std::string& extension : axis.extensions) text += "[" + extension + "]";
  return text;
}

std::string to_string(const Layout& layout) {
  return layout.is_any() ? "*" : join(layout.axes(), "");
}

}  // namespace pumice
