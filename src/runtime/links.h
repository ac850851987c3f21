// Which outputs feed which inputs, and along which axes those grow.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/call.h"

namespace pumice::runtime {

/// `patterns` are Options::state. A dynamic axis can grow if no other kind of input has its name.
/// Throws InputError for what names nothing, or cannot be linked.
std::vector<Link> find_links(const std::map<std::string, std::string>& patterns,
                             const std::vector<Port>& inputs, const std::vector<Port>& outputs);

}  // namespace pumice::runtime
