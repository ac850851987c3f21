// pumice for C, and for the languages that call C. examples/run_from_c.c is a whole program.
//
// One thread at a time may use a session. No pointer may be null unless that is said.
#pragma once

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C.
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/// One for each error of <pumice/error.h>.
typedef enum pumice_status {
  PUMICE_OK = 0,
  PUMICE_MODEL_ERROR = 1,
  PUMICE_UNSUPPORTED = 2,
  PUMICE_LAYOUT_ERROR = 3,
  PUMICE_INPUT_ERROR = 4,
  PUMICE_DEVICE_ERROR = 5,
  PUMICE_OUT_OF_MEMORY = 6,
  PUMICE_OTHER_ERROR = 7,
} pumice_status;

typedef struct pumice_session pumice_session;

/// A dense, row-major tensor in host memory, or what a model declares about one.
typedef struct pumice_tensor {
  const char* name;
  /// NumPy's name for the element type, such as "float32". Declared: empty if it is unknown.
  const char* dtype;
  /// Declared: -1 if it is unknown.
  int32_t rank;
  /// Declared: -1 for a size that each run chooses.
  const int64_t* shape;
  /// Declared: null.
  const void* data;
} pumice_tensor;

/// Loads an ONNX file. `options` is null, or a list that ends in null, of such strings as
/// "device=vulkan:0", "precision=fp16", "weights=int8", "cache_dir=FOLDER" and "dim=batch=8".
pumice_status pumice_load(const char* path, const char* const* options, pumice_session** session);

/// Null is allowed.
void pumice_free(pumice_session* session);

// What these three give lives as long as the session.
const char* pumice_device_name(const pumice_session* session);
const pumice_tensor* pumice_inputs(const pumice_session* session, size_t* count);
const pumice_tensor* pumice_outputs(const pumice_session* session, size_t* count);

/// Matches `inputs` by name. `outputs` gets a tensor for each of pumice_outputs, in that order.
/// They live until the session's next run, and may be its inputs.
pumice_status pumice_run(pumice_session* session, const pumice_tensor* inputs, size_t input_count,
                         const pumice_tensor** outputs);

/// The cause of this thread's last failure. It lives until the next one.
const char* pumice_last_error(void);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
// NOLINTEND(modernize-*, readability-identifier-naming)
