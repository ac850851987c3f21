#include "text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

namespace pumice::cli {
namespace {

/// In characters: the bytes that do not continue one in UTF-8.
size_t width(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

void write_line(std::FILE* stream, std::string line) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; };
  std::ranges::replace_if(line, is_control, '?');
  line += '\n';
  // A failure stays in the stream's error flag, which main looks at.
  static_cast<void>(std::fputs(line.c_str(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace

void print_line(std::string_view line) { write_line(stdout, std::string(line)); }

void tell(std::string_view message) { write_line(stderr, "pumice: " + std::string(message)); }

void print_table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width(row[i]));
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width(row[i]), ' ');
      line += (alignment[i] == '>' ? padding + row[i] : row[i] + padding) + "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string describe_type(DType dtype, const Shape& shape) {
  return fmt::format("{}{}", to_string(dtype), shape);
}

std::string describe_bytes(int64_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count >= 1e9) return fmt::format("{:.1f} GB", count / 1e9);
  if (count >= 1e6) return fmt::format("{:.1f} MB", count / 1e6);
  if (count >= 1e3) return fmt::format("{:.1f} kB", count / 1e3);
  return fmt::format("{} B", bytes);
}

std::string abridge(const std::vector<std::string>& names) {
  constexpr int shown = 3;
  if (std::ssize(names) <= shown) return join(names);
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + shown}),
                     names.size() - shown);
}

}  // namespace pumice::cli
