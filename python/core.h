// What the files of pumice._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "gil.h"
#include "pumice/pumice.h"

namespace pumice {

namespace nb = nanobind;
using WithoutGil = nb::call_guard<LongCall>;

/// Elements cross as plain bytes, since NumPy has no standard way to export bfloat16.
using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A model's names need not be valid UTF-8, and messages quote them.
nb::str text(std::string_view bytes);

void bind_metadata(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_sessions(nb::module_& module);

}  // namespace pumice
