// Layout strings: the names of a tensor's axes, and how its elements lie in memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace pumice {

/// One letter per axis, outermost first, such as "NHWC". `*` is an axis without a name, and "*"
/// alone is any layout. Suffixes may follow an axis: "NHWC[a=32]", "NC[p=4]HW", "O[vendor:data]I".
class Layout {
 public:
  struct Axis {
    char name = '*';
    /// [a=N]: its extent is padded to a multiple of this.
    int64_t alignment = 1;
    /// [p=N]: so many consecutive elements of it lie innermost, as in one texel. The packs of
    /// several axes nest in the order of the axes.
    int64_t pack = 1;
    /// Each "name:data". They mean something to one back end only, and are preserved.
    std::vector<std::string> extensions = {};

    bool operator==(const Axis&) const = default;
  };

  /// Any layout.
  Layout() = default;
  /// Throws LayoutError, pointing at the character, if `text` is malformed.
  Layout(std::string_view text);   // NOLINT(google-explicit-constructor)
  Layout(const std::string& text)  // NOLINT(google-explicit-constructor)
      : Layout(std::string_view(text)) {}
  Layout(const char* text)  // NOLINT(google-explicit-constructor)
      : Layout(std::string_view(text)) {}

  /// Whether it is "*", which fits every rank and has no axes.
  bool is_any() const { return axes_.empty(); }
  const std::vector<Axis>& axes() const { return axes_; }
  /// The axes' names without their suffixes: "NCHW" for "NC[p=4]HW".
  std::string names() const;

  bool operator==(const Layout&) const = default;

 private:
  std::vector<Axis> axes_;
};

/// Reads back as the same layout.
std::string to_string(const Layout& layout);
std::string to_string(const Layout::Axis& axis);

}  // namespace pumice
#pragma GCC visibility pop
