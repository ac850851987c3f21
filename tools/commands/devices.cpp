#include "pumice/devices.h"

#include "commands.h"
#include "json.h"

namespace pumice::cli {
namespace {

Json as_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) {
    list.push_back({{"id", device.id},
                    {"name", device.name},
                    {"kind", device.kind},
                    {"driver", device.driver},
                    {"memory_bytes", device.memory_bytes},
                    {"features", device.features}});
  }
  return list;
}

void print(const std::vector<DeviceInfo>& devices) {
  std::vector<Row> rows = {{"device", "name", "kind", "driver", "memory", "features"}};
  for (const DeviceInfo& device : devices) {
    rows.push_back({device.id, device.name, device.kind, device.driver,
                    device.memory_bytes > 0 ? describe_bytes(device.memory_bytes) : "",
                    join(device.features, ",")});
  }
  print_table("<<<<><", rows);
}

}  // namespace

Status list_devices(const Arguments& arguments) {
  const DeviceList list = devices();
  if (!list.vulkan_problem.empty()) tell(list.vulkan_problem);
  if (!list.opencl_problem.empty()) tell("no OpenCL device is listed: " + list.opencl_problem);
  if (arguments.json) {
    print_json(as_json(list.devices));
  } else {
    print(list.devices);
  }
  return Status::success;
}

}  // namespace pumice::cli
