// The sizes that the caller gives for the named dimensions of a model.
#pragma once

#include <vector>

#include "pumice/session.h"
#include "runtime/call.h"

namespace pumice {

/// `ports` with the named dimensions fixed. Throws InputError for a name that none has.
std::vector<Port> with_dims(std::vector<Port> ports, const std::map<std::string, int64_t>& dims);

/// Unset unless all their sizes are fixed.
std::optional<std::vector<Shape>> fixed_shapes(const std::vector<Port>& ports);

/// The ports' shapes at the largest sizes of each bucket that the ranges reach into. Throws
/// InputError unless the ranges name exactly the dynamic dimensions. Beside state that grows, one
/// with no range is as long as the state and the first input's sequence together, as a mask
/// is.
std::vector<std::vector<Shape>> shapes_in_ranges(const std::vector<Port>& ports,
                                                 const std::map<std::string, SizeRange>& ranges,
                                                 const std::vector<runtime::Link>& links);

}  // namespace pumice
