#include "text.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace pumice::cli {
namespace {

bool continues_character(unsigned char byte) { return (byte & 0xc0) == 0x80; }

/// In characters.
size_t width(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

/// The bytes of the UTF-8 character that `text` starts with, or 0 if it is not fit to print.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return lead >= ' ' && lead != 0x7f ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (!continues_character(byte)) return 0;
    code = (code << 6) | (byte & 0x3f);
  }
  // Below these are more control characters, and characters that have a shorter form.
  constexpr std::array<uint32_t, 3> lowest = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= lowest[length - 2] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

std::string printable_lines(std::string_view text) {
  std::string lines;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines += printable(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return lines + printable(text) + '\n';
}

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

std::string painted(std::FILE* stream, Colour colour, std::string_view word) {
  if (!is_terminal(stream) || !environment("NO_COLOR").empty()) return std::string(word);
  return fmt::format("\033[1;{}m{}\033[0m", static_cast<int>(colour), word);
}

void write(std::FILE* stream, const std::string& text) {
  static std::mutex mutex;
  static bool shows_status = false;
  const std::scoped_lock lock(mutex);
  // A failure stays in the stream's error flag, which main looks at.
  if (shows_status) static_cast<void>(std::fputs("\r\033[K", stderr));
  shows_status = !text.empty() && !text.ends_with('\n');
  static_cast<void>(std::fputs(text.c_str(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    result += length > 0 ? text.substr(0, length) : "?";
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string shortened(std::string_view text, size_t most) {
  std::string whole = printable(text);
  if (width(whole) <= most) return whole;
  size_t start = whole.size();
  for (size_t kept = 1; kept < most; kept += continues_character(whole[start]) ? 0 : 1) --start;
  return "…" + whole.substr(start);
}

void print_line(std::string_view line) { write(stdout, printable_lines(line)); }

void print_line(Colour colour, std::string_view word, std::string_view rest) {
  write(stdout, painted(stdout, colour, word) + printable_lines(rest));
}

void tell(std::string_view message) { write(stderr, "pumice: " + printable_lines(message)); }

void tell_error(std::string_view message) {
  write(stderr,
        "pumice: " + painted(stderr, Colour::red, "error:") + " " + printable_lines(message));
}

bool has_status_line() { return is_terminal(stderr); }

void show_status(std::string_view status) { write(stderr, printable(status)); }

void print_table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], width(printable(row[i])));
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      const std::string padding(widths[i] - width(cell), ' ');
      line += (alignment[i] == '>' ? padding + cell : cell + padding) + "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string lowercase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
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

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

}  // namespace pumice::cli
