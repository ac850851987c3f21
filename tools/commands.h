// The commands. Each prints its result, as text or as JSON, and throws what stops it.
#pragma once

#include "arguments.h"
#include "status.h"

namespace pumice::cli {

Status list_devices(const Arguments& arguments);
Status run(const Arguments& arguments);
Status check(const Arguments& arguments);
Status bench(const Arguments& arguments);
Status compile(const Arguments& arguments);
Status profile(const Arguments& arguments);
Status explain(const Arguments& arguments);

}  // namespace pumice::cli
