// The page's pictures, in SVG. Each shape links to its kernel, as #kN.
#pragma once

#include <string>
#include <string_view>

#include "pumice/report.h"

namespace pumice::cli {

/// One line of text, safe in an element or between an attribute's quotes.
std::string escaped(std::string_view text);

/// Levels run down the page.
std::string draw_graph(const Explanation& explanation);

/// Levels run across, and addresses up.
std::string draw_memory(const Explanation& explanation);

}  // namespace pumice::cli
