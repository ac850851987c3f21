// From Options, and the environment, to the runtime's settings.
#pragma once

#include "api/interface.h"
#include "runtime/segments.h"
#include "runtime/state.h"

namespace pumice {

bool validation_is_forced();

/// Call it before any use of a driver. Throws DeviceError if a fork came after the first.
void require_own_drivers();

/// Unset for the reference.
std::optional<runtime::OpenDevice> open_device(const Options& options);

/// These throw InputError for an option that does not fit the model.
runtime::EngineSettings settings_from(const Options& options, const ops::Model& model,
                                      const Interface& interface);
/// Opens the device.
runtime::StateSettings state_settings(const Options& options, const ops::Model& model,
                                      const Interface& interface);

}  // namespace pumice
