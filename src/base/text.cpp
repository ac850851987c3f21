#include "base/text.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <cctype>

namespace pumice {

std::string number_to_text(double value) { return fmt::format("{:.9g}", value); }

std::string substitute_fields(std::string_view pattern, std::initializer_list<std::string> fields) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& field : fields) arguments.push_back(std::string_view(field));
  return fmt::vformat(pattern, arguments);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

}  // namespace pumice
