#include "device/opencl/adapter.h"

#include <CL/cl_ext.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "target/quirks.h"

namespace pumice::device::opencl {
namespace {

using kir::OpenclSubgroups;

/// The answers of one device. That to a question which it does not know is zero, or empty.
class Properties {
 public:
  explicit Properties(cl_device_id handle)
      : handle_(handle), extensions_(" " + text(CL_DEVICE_EXTENSIONS) + " ") {}

  template <class Item>
  std::vector<Item> list(cl_device_info name) const {
    return ask_list<Item>(api().GetDeviceInfo, handle_, name);
  }

  template <class Number>
  int64_t number(cl_device_info name) const {
    const std::vector<Number> numbers = list<Number>(name);
    return numbers.empty() ? 0 : static_cast<int64_t>(numbers[0]);
  }

  std::string text(cl_device_info name) const {
    return ask_text(api().GetDeviceInfo, handle_, name);
  }

  bool has(std::string_view extension) const {
    return extensions_.find(message(" {} ", extension)) != std::string::npos;
  }

 private:
  cl_device_id handle_;
  std::string extensions_;
};

bool is_usable(const Properties& device) {
  // "OpenCL C major.minor ...", which sorts as text.
  return device.text(CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2" &&
         device.number<cl_bool>(CL_DEVICE_AVAILABLE) != 0 &&
         device.number<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         device.number<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) != 0;
}

DeviceKind kind_of(const Properties& device) {
  const int64_t type = device.number<cl_device_type>(CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DeviceKind::software;
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return DeviceKind::other;
  return device.number<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0 ? DeviceKind::integrated
                                                                    : DeviceKind::discrete;
}

/// Kernels are written for one size, which cl_khr_subgroups alone does not promise.
std::pair<OpenclSubgroups, int64_t> subgroups_of(const Properties& device) {
  if (device.has("cl_nv_device_attribute_query"))
    return {OpenclSubgroups::nvidia, device.number<cl_uint>(CL_DEVICE_WARP_SIZE_NV)};
  if (device.has("cl_intel_subgroups") && device.has("cl_intel_required_subgroup_size")) {
    const auto sizes = device.list<size_t>(CL_DEVICE_SUB_GROUP_SIZES_INTEL);
    // Each lane of a wider subgroup has fewer registers.
    for (const size_t size : {16, 32, 8}) {
      if (contains(sizes, size)) return {OpenclSubgroups::intel, size};
    }
  }
  return {OpenclSubgroups::none, 0};
}

Limits limits_of(const Properties& device) {
  // Of these bytes, a buffer takes 12 and an image 8.
  const int64_t parameters = device.number<size_t>(CL_DEVICE_MAX_PARAMETER_SIZE);
  const int64_t allocation = device.number<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  const auto sizes = [&](std::initializer_list<cl_device_info> names) {
    if (device.number<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == 0) return int64_t{0};
    return std::ranges::min(
        map_each(names, [&](auto name) { return device.number<size_t>(name); }));
  };
  return {.threads = std::min(device.number<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
                              device.number<size_t>(CL_DEVICE_MAX_WORK_ITEM_SIZES)),
          .shared_bytes = device.number<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE),
          .buffers = parameters / 16,
          .buffer_bytes = allocation,
          .allocation_bytes = allocation,
          .memory_bytes = device.number<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE),
          // A cache line, so that whole-line accesses stay whole.
          .buffer_alignment = 128,
          .image_2d = sizes({CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT}),
          .image_3d = device.has("cl_khr_3d_image_writes")
                          ? sizes({CL_DEVICE_IMAGE3D_MAX_WIDTH, CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                                   CL_DEVICE_IMAGE3D_MAX_DEPTH})
                          : 0,
          .sampled_images =
              std::min(device.number<cl_uint>(CL_DEVICE_MAX_READ_IMAGE_ARGS), parameters / 64),
          .storage_images =
              std::min(device.number<cl_uint>(CL_DEVICE_MAX_WRITE_IMAGE_ARGS), parameters / 128)};
}

Features features_of(const Properties& device) {
  return {.fp16 = device.has("cl_khr_fp16"),
          .fp64 = device.has("cl_khr_fp64"),
          .int64 = device.text(CL_DEVICE_PROFILE) == "FULL_PROFILE" || device.has("cles_khr_int64"),
          .storage16 = true,
          .storage8 = true};
}

Adapter adapter_of(cl_platform_id platform, cl_device_id handle, const Properties& device) {
  const auto [subgroups, subgroup_size] = subgroups_of(device);
  const DeviceKind kind = kind_of(device);
  const Target target = {
      .name = device.text(CL_DEVICE_NAME),
      .is_software = kind == DeviceKind::software,
      .compute_units = std::max<int64_t>(device.number<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS), 1),
      .limits = limits_of(device),
      .features = features_of(device),
      .subgroup_size = subgroup_size};
  const std::string driver =
      message("{} {}", ask_text(api().GetPlatformInfo, platform, CL_PLATFORM_NAME),
              device.text(CL_DRIVER_VERSION));
  const Identity identity = {vendor_of(device.number<cl_uint>(CL_DEVICE_VENDOR_ID)),
                             Driver::opencl};
  return {platform, handle, {with_quirks(target, identity), kind, driver}, subgroups};
}

/// OpenCL's two-call idiom for handles. Having none is an error there, and an empty list here.
template <class Handle, class Function, class... Question>
std::vector<Handle> enumerate(Function function, Question... question) {
  cl_uint count = 0;
  if (function(question..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  check(function(question..., count, handles.data(), nullptr), "listing devices");
  return handles;
}

}  // namespace

std::vector<Adapter> find_adapters() {
  const auto platforms = enumerate<cl_platform_id>(api().GetPlatformIDs);
  require<DeviceError>(!platforms.empty(),
                       "no OpenCL driver was found. Install your GPU's driver, or a software one; "
                       "on Debian or Ubuntu: apt install pocl-opencl-icd");
  std::vector<Adapter> adapters;
  for (cl_platform_id platform : platforms) {
    for (cl_device_id handle :
         enumerate<cl_device_id>(api().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      if (const Properties device(handle); is_usable(device))
        adapters.push_back(adapter_of(platform, handle, device));
    }
  }
  require<DeviceError>(!adapters.empty(),
                       "no OpenCL driver has a device that compiles OpenCL C 1.2");
  return adapters;
}

}  // namespace pumice::device::opencl
