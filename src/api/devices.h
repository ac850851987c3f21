// From Options, and the environment, to an open device.
#pragma once

#include <optional>

#include "ops/model.h"
#include "pumice/options.h"
#include "runtime/devices.h"

namespace pumice {

bool validation_is_forced();

/// Unset for the reference.
std::optional<runtime::OpenDevice> open_device(const Options& options);

/// The same for a Session: with a budget of its own, and by default on the device of its sketch.
std::optional<runtime::OpenDevice> open_device_for(const ops::Model& model, Options options);

}  // namespace pumice
