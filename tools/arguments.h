// The command line, parsed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pumice/options.h"
#include "pumice/session.h"
#include "status.h"

namespace pumice::cli {

struct Arguments {
  Status (*command)(const Arguments&) = nullptr;
  bool json = false;

  std::filesystem::path model;
  Options options;
  /// Otherwise a case.json may choose it.
  bool precision_is_given = false;
  /// Each NAME=FILE, or FILE alone.
  std::vector<std::string> inputs;
  bool seed_is_given = false;

  // Each of these belongs to one command.
  std::filesystem::path output_folder;
  std::vector<std::filesystem::path> models_to_check;
  std::optional<double> tolerance;
  std::map<std::string, SizeRange> ranges;
  std::filesystem::path trace_file;
  std::filesystem::path kernel_folder;
};

/// A Status if there is nothing left to do, because help or a usage error has been printed.
std::variant<Arguments, Status> parse_arguments(int argc, const char* const* argv);

}  // namespace pumice::cli
