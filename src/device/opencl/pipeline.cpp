#include "device/opencl/pipeline.h"

#include "base/error.h"
#include "device/opencl/resources.h"

namespace pumice::device::opencl {
namespace {

/// No warnings: some drivers print their count to standard error. The language is 1.2 by default,
/// and PoCL 7 loses its image functions if it is told so.
constexpr const char* build_options = "-w";
constexpr size_t max_log_bytes = 2000;

cl_int build(const Context& context, cl_program program) {
  return api().BuildProgram(program, 1, &context.adapter().handle, build_options, nullptr, nullptr);
}

Owned<cl_program> from_source(const Context& context, const std::string& source) {
  const char* text = source.c_str();
  Owned<cl_program> program = create("loading a kernel", api().CreateProgramWithSource,
                                     context.handle(), 1, &text, nullptr);
  const cl_int result = build(context, program.get());
  if (result == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log = ask_text(api().GetProgramBuildInfo, program.get(),
                                     context.adapter().handle, CL_PROGRAM_BUILD_LOG);
    fail<DeviceError>("{} cannot compile it: {}", context.adapter().description.driver,
                      log.substr(0, max_log_bytes));
  }
  check(result, "compiling a kernel");
  return program;
}

/// Null if the driver refuses it.
Owned<cl_program> from_binary(const Context& context, const std::string& binary) {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  Owned<cl_program> program(api().CreateProgramWithBinary(
      context.handle(), 1, &context.adapter().handle, &size, &bytes, nullptr, nullptr));
  if (program && build(context, program.get()) != CL_SUCCESS) program.reset();
  return program;
}

/// Empty if the driver gives none.
std::string binary_of(cl_program program) {
  const auto sizes = ask_list<size_t>(api().GetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  // The next call is not told how much room it has.
  if (sizes.empty() || sizes[0] == 0) return "";
  std::string binary(sizes[0], '\0');
  char* bytes = binary.data();
  const cl_int result = api().GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(bytes),
                                             static_cast<void*>(&bytes), nullptr);
  return result == CL_SUCCESS ? binary : "";
}

Owned<cl_program> compile_cached(const Context& context, const std::string& source,
                                 const DiskCache& cache) {
  const Fingerprint key = Fingerprint::of(context.adapter(), source);
  if (const std::optional<std::string> stored = cache.load(key)) {
    if (Owned<cl_program> program = from_binary(context, *stored)) return program;
  }
  Owned<cl_program> program = from_source(context, source);
  if (const std::string binary = binary_of(program.get()); !binary.empty())
    cache.store(key, binary);
  return program;
}

}  // namespace

OpenclPipeline::OpenclPipeline(const Context& context, const kir::Kernel& kernel,
                               const DiskCache& cache)
    : Pipeline(kernel),
      threads(kernel.threads),
      program_(
          compile_cached(context, kir::to_opencl(kernel, context.adapter().subgroups), cache)) {}

/// A start is a number and not a sub-buffer, because using sub-buffers that overlap is undefined.
Owned<cl_kernel> OpenclPipeline::bind(const std::vector<Argument>& arguments) const {
  Owned<cl_kernel> kernel =
      create("creating a kernel", api().CreateKernel, program_.get(), kir::opencl_entry_point);
  cl_uint count = 0;
  const auto append = [&](size_t bytes, const void* value) {
    check(api().SetKernelArg(kernel.get(), count++, bytes, value), "setting a kernel's arguments");
  };
  for (const Argument& argument : arguments) {
    cl_mem handle = handle_of(argument.span);
    append(sizeof(cl_mem), static_cast<const void*>(&handle));
  }
  for (const Argument& argument : arguments) {
    if (argument.span.image != nullptr) continue;
    const auto start = static_cast<cl_uint>(argument.span.offset / granule);
    invariant(start * granule == argument.span.offset, "an argument starts at byte {}",
              argument.span.offset);
    append(sizeof(start), &start);
  }
  return kernel;
}

}  // namespace pumice::device::opencl
