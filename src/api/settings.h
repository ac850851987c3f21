// From Options, and the environment, to the runtime's settings.
#pragma once

#include "api/interface.h"
#include "runtime/segments.h"
#include "runtime/state.h"

namespace pumice {

/// These throw InputError for an option that does not fit the model.
runtime::EngineSettings settings_from(const Options& options, const ops::Model& model,
                                      const Interface& interface);
runtime::StateSettings state_settings(const Options& options, const ops::Model& model,
                                      const Interface& interface,
                                      const std::optional<runtime::OpenDevice>& device);

}  // namespace pumice
