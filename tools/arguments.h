// The command line, parsed.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pictures/tensors.h"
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
  PictureOptions picture;

  // Each of these belongs to one command.
  std::filesystem::path output_folder;
  bool writes_pictures = false;
  std::vector<std::filesystem::path> models_to_check;
  std::optional<double> tolerance;
  double pause_ms = 0;
  std::map<std::string, SizeRange> ranges;
  std::filesystem::path trace_file;
  std::filesystem::path kernel_folder;
  std::filesystem::path html_file;
  std::filesystem::path dot_file;
};

/// A Status if there is nothing left to do, because help or a usage error has been printed.
std::variant<Arguments, Status> parse_arguments(int argc, const char* const* argv);

}  // namespace pumice::cli
