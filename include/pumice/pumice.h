// pumice runs neural networks on any Vulkan or OpenCL GPU.
//
//   pumice::Session session(pumice::load_onnx("resnet50.onnx"));
//   std::vector<pumice::Array> outputs = session.run({{"input", image}});
#pragma once

#include "pumice/array.h"
#include "pumice/compare.h"
#include "pumice/devices.h"
#include "pumice/dtype.h"
#include "pumice/error.h"
#include "pumice/files.h"
#include "pumice/graph.h"
#include "pumice/interruptible.h"
#include "pumice/layout.h"
#include "pumice/metadata.h"
#include "pumice/operators.h"
#include "pumice/options.h"
#include "pumice/pending.h"
#include "pumice/port.h"
#include "pumice/report.h"
#include "pumice/session.h"
#include "pumice/sketch.h"
#include "pumice/storage.h"
#include "pumice/tensor.h"
#include "pumice/value.h"
