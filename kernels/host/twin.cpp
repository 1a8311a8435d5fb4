#include "kernels/host/twin.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

template <class Numbers>
std::string json_numbers(const Numbers& numbers) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const auto number : numbers) {
    items.push_back(std::to_string(number));
  }
  return json_list(items);
}

std::optional<std::size_t> array_at(const void* address, const std::vector<DeviceArray>& arrays) {
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    if (arrays[index].first == address) {
      return index;
    }
  }
  return std::nullopt;
}

std::string tensor_map_json(const RecordedLaunch::PlacedTensor& placed,
                            const std::vector<DeviceArray>& arrays) {
  const std::optional<std::size_t> array = array_at(placed.tensor.data, arrays);
  if (!array) {
    throw std::logic_error("a tensor starts at none of its problem's arrays");
  }
  const TensorLayout layout = placed.tensor.layout();
  return json_object({{"offset", std::to_string(placed.offset)},
                      {"array", std::to_string(*array)},
                      {"extents", json_numbers(layout.extents)},
                      {"strides", json_numbers(layout.strides)},
                      {"box", json_numbers(layout.box)}});
}

/// The pointers are found by their values, so that no list of a struct's fields can go stale.
std::string parameter_json(const RecordedLaunch& launch, const std::vector<DeviceArray>& arrays) {
  std::vector<std::byte> bytes = launch.argument;
  std::vector<std::string> maps;
  for (const RecordedLaunch::PlacedTensor& placed : launch.tensors) {
    maps.push_back(tensor_map_json(placed, arrays));
    std::memset(&bytes.at(placed.offset), 0, sizeof placed.tensor.map);
  }
  std::vector<std::string> pointers;
  for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
    const void* address = nullptr;
    std::memcpy(static_cast<void*>(&address), &bytes[at], sizeof address);
    if (const std::optional<std::size_t> array = array_at(address, arrays)) {
      pointers.push_back(
          json_object({{"offset", std::to_string(at)}, {"array", std::to_string(*array)}}));
      std::memset(&bytes[at], 0, sizeof address);
    }
  }
  return json_object({{"hex", json_string(hexadecimal(bytes))},
                      {"pointers", json_list(pointers)},
                      {"tensor_maps", json_list(maps)}});
}

std::string launch_json(const RecordedLaunch& launch, const CompiledKernel& kernel,
                        const std::vector<DeviceArray>& arrays) {
  const auto along_x = [](int extent) { return json_numbers(std::array{extent}); };
  return json_object({{"code", json_string(kernel.module.name)},
                      {"entry", json_string(kernel.entry)},
                      {"kernel", json_string(kernel.name)},
                      {"grid", along_x(launch.grid.blocks)},
                      {"block", along_x(launch.grid.threads)},
                      {"cluster", along_x(launch.grid.cluster)},
                      {"shared_bytes", std::to_string(launch.grid.shared_bytes)},
                      {"parameters", json_list({parameter_json(launch, arrays)})}});
}

}  // namespace

RecordedLaunch::RecordedLaunch(const KernelLaunch& launch, std::optional<CompiledKernel> code)
    : kernel(std::move(code)),
      grid(launch.grid),
      argument(launch.argument.begin(), launch.argument.end()) {
  for (const Tensor& tensor : launch.tensors) {
    const auto* map = reinterpret_cast<const std::byte*>(tensor.map.data());
    tensors.push_back({static_cast<std::size_t>(map - launch.argument.data()), tensor});
  }
}

std::optional<Twin> twin_of(const std::string& op, const std::vector<RecordedLaunch>& launches,
                            const std::vector<DeviceArray>& arrays) {
  Twin twin;
  std::vector<std::string> launch_items;
  for (const RecordedLaunch& launch : launches) {
    if (!launch.kernel) {
      return std::nullopt;
    }
    launch_items.push_back(launch_json(launch, *launch.kernel, arrays));
    twin.modules.push_back(launch.kernel->module);
  }
  if (launch_items.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> array_items;
  array_items.reserve(arrays.size());
  for (const DeviceArray& array : arrays) {
    array_items.push_back(json_object({{"name", json_string(array.name)},
                                       {"bytes", std::to_string(array.bytes)},
                                       {"element_bytes", std::to_string(array.element_bytes)}}));
  }
  twin.json =
      json_object({{"arrays", json_list(array_items)}, {"launches", json_list(launch_items)}});
  twin.name = op + "-" + digest(twin.json);
  return twin;
}

}  // namespace rooftile::measure
