// Runs an ONNX model that takes one vector of floats, on the numbers given, and prints its first
// output.
#include <pumice/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { most_numbers = 64 };

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

static int run(pumice_session* session, const float* numbers, int64_t length) {
  size_t count = 0;
  const pumice_tensor* declared = pumice_inputs(session, &count);
  if (count != 1) return fail("the model must have one input");

  const pumice_tensor input = {declared->name, "float32", 1, &length, numbers};
  const pumice_tensor* output = NULL;
  if (pumice_run(session, &input, 1, &output) != PUMICE_OK) return fail(pumice_last_error());
  if (strcmp(output->dtype, "float32") != 0) return fail("the first output must be float32");

  int64_t size = 1;
  for (int32_t axis = 0; axis < output->rank; ++axis) size *= output->shape[axis];
  printf("%s on %s:", output->name, pumice_device_name(session));
  for (int64_t i = 0; i < size; ++i) printf(" %g", ((const float*)output->data)[i]);
  printf("\n");
  return 0;
}

int main(int argc, char** argv) {
  if (argc < 3 || argc > 2 + most_numbers) return fail("usage: run_from_c MODEL.onnx NUMBER...");
  float numbers[most_numbers];
  for (int i = 2; i < argc; ++i) numbers[i - 2] = strtof(argv[i], NULL);

  pumice_session* session = NULL;
  if (pumice_load(argv[1], NULL, &session) != PUMICE_OK) return fail(pumice_last_error());
  const int status = run(session, numbers, argc - 2);
  pumice_free(session);
  return status;
}
