// From a call of the graph builder to a checked operator. An error shows the call's values.
#pragma once

#include "api/graph/operands.h"

namespace pumice::drafting {

/// Adds nothing to the draft's model.
Plan plan_operator(Draft& draft, const Request& request);

/// The same for Graph::map, or with a `reduction` for Graph::reduce.
Plan plan_primitive(Draft& draft, const Function& function, const Values& inputs,
                    const std::optional<Reduction>& reduction, const Labels& labels);

}  // namespace pumice::drafting
