// Libraries that are opened at run time, so that pumice starts without them.
#pragma once

#include <initializer_list>

namespace pumice::device {

/// The first of `names` that is installed, or null. It is never closed: drivers do not survive
/// being unloaded.
void* open_library(std::initializer_list<const char*> names);

/// Null if it has none of that name.
void* find_function(void* library, const char* name);

}  // namespace pumice::device
