// Checking what the caller gives against what the model declares.
#pragma once

#include <vector>

#include "pumice/session.h"

namespace pumice {

/// `ports` with the named dimensions fixed. Throws InputError for a name that none has.
std::vector<Port> with_dims(std::vector<Port> ports, const std::map<std::string, int64_t>& dims);

/// The ports' shapes at the largest sizes of each bucket that the ranges reach into. Throws
/// InputError unless the ranges name exactly the dynamic dimensions.
std::vector<std::vector<Shape>> shapes_in_ranges(const std::vector<Port>& ports,
                                                 const std::map<std::string, SizeRange>& ranges);

/// The arrays in the ports' order. Throws InputError unless each port has one that fits it.
std::vector<Array> match_feeds(const std::vector<Port>& ports, const Feeds& feeds);

}  // namespace pumice
