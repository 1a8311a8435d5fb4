#include "readers/compiled/twins/saved_launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/core/error.h"

namespace rooftile::compiled {
namespace {

using Counts = google::protobuf::RepeatedField<std::int64_t>;

constexpr Count most_launches = 16;
constexpr Count most_values = 1 << 24;
constexpr Count largest_extent = std::numeric_limits<std::int32_t>::max();
constexpr Count largest_box = 256;
constexpr Count tensor_map_bytes = 128;

class LaunchBuilder {
 public:
  LaunchBuilder(const schema::SavedTwin& twin, const std::string& place) : place_(place) {
    require("number of arrays", twin.arrays_size(), 0, most_arrays);
    for (const schema::SavedArray& array : twin.arrays()) arrays_.push_back(array_of(array));
  }

  [[nodiscard]] Launch launch_of(const schema::SavedLaunch& saved) const {
    require("shared_bytes", saved.shared_bytes(), 0, largest_extent);
    Launch launch{.grid = dimensions_of("grid", saved.grid()),
                  .block = dimensions_of("block", saved.block()),
                  .cluster = dimensions_of("cluster", saved.cluster()),
                  .dynamic_shared = Bytes(as_double(saved.shared_bytes())),
                  .arrays = arrays_};
    for (const schema::SavedParameter& parameter : saved.parameters())
      launch.parameters.push_back(parameter_of(parameter));
    return launch;
  }

  void require(std::string_view what, Count value, Count least, Count most) const {
    if (value >= least && value <= most) return;
    throw InputError(
        place_, fmt::format("its {} is {}, and must be from {} to {}", what, value, least, most));
  }

 private:
  [[nodiscard]] Array array_of(const schema::SavedArray& saved) const {
    require("array's bytes", saved.bytes(), 1, static_cast<Count>(largest_array.value()));
    require("array's element_bytes", saved.element_bytes(), 1, sizeof(Word));
    require("array's number of values", saved.values_size(), 0,
            std::min(most_values, saved.bytes() / saved.element_bytes()));
    return {.name = saved.name(),
            .size = Bytes(as_double(saved.bytes())),
            .element_bytes = static_cast<int>(saved.element_bytes()),
            .holds_integers = !saved.values().empty(),
            .values = {saved.values().begin(), saved.values().end()}};
  }

  [[nodiscard]] Dimensions dimensions_of(const std::string& what, const Counts& saved) const {
    Dimensions dimensions{1, 1, 1};
    require(what + "'s number of dimensions", saved.size(), 0, dimensions.size());
    for (const Count extent : saved) require(what, extent, 1, largest_extent);
    std::ranges::copy(saved, dimensions.begin());
    return dimensions;
  }

  [[nodiscard]] Word address_of(Count array) const {
    require("index of an array", array, 0, std::ssize(arrays_) - 1);
    return address_of_array(array);
  }

  [[nodiscard]] std::vector<std::uint8_t> bytes_of(const std::string& hex) const {
    if (hex.size() % 2 != 0 || hex.find_first_not_of("0123456789abcdef") != std::string::npos)
      throw InputError(place_, "a parameter's hex must be pairs of the digits 0 to 9 and a to f");
    std::vector<std::uint8_t> bytes(hex.size() / 2);
    for (std::size_t i = 0; i < bytes.size(); ++i)
      std::from_chars(&hex[2 * i], &hex[2 * i] + 2, bytes[i], 16);
    return bytes;
  }

  [[nodiscard]] TensorMap tensor_map_of(const schema::SavedTensorMap& saved) const {
    TensorMap map{.address = address_of(saved.array()),
                  .element_bytes = arrays_[saved.array()].element_bytes,
                  .rank = static_cast<std::size_t>(saved.extents_size())};
    const Count rank = saved.extents_size();
    require("tensor map's number of extents", rank, 1, map.extents.size());
    require("tensor map's number of strides", saved.strides_size(), rank - 1, rank - 1);
    require("tensor map's number of box edges", saved.box_size(), rank, rank);
    for (const Count extent : saved.extents())
      require("tensor map's extent", extent, 1, largest_extent);
    for (const Count stride : saved.strides())
      require("tensor map's stride", stride, 0, static_cast<Count>(largest_array.value()));
    for (const Count edge : saved.box()) require("tensor map's box", edge, 1, largest_box);
    std::ranges::copy(saved.extents(), map.extents.begin());
    std::ranges::copy(saved.strides(), map.strides.begin() + 1);
    std::ranges::copy(saved.box(), map.box.begin());
    return map;
  }

  [[nodiscard]] Parameter parameter_of(const schema::SavedParameter& saved) const {
    Parameter parameter{.bytes = bytes_of(saved.hex())};
    const Count size = std::ssize(parameter.bytes);
    for (const schema::SavedPointer& pointer : saved.pointers()) {
      const Word address = address_of(pointer.array());
      require("pointer's offset", pointer.offset(), 0, size - Count{sizeof address});
      std::memcpy(&parameter.bytes[pointer.offset()], &address, sizeof address);
    }
    for (const schema::SavedTensorMap& map : saved.tensor_maps()) {
      require("tensor map's offset", map.offset(), 0, size - tensor_map_bytes);
      parameter.tensor_maps.emplace_back(map.offset(), tensor_map_of(map));
    }
    return parameter;
  }

  const std::string& place_;
  std::vector<Array> arrays_;
};

}  // namespace

std::vector<Launch> launches_of(const schema::SavedTwin& twin, const std::string& place) {
  const LaunchBuilder builder(twin, place);
  builder.require("number of launches", twin.launches_size(), 1, most_launches);
  builder.require("main launch", twin.main(), 0, twin.launches_size() - 1);
  std::vector<Launch> launches;
  for (const schema::SavedLaunch& saved : twin.launches())
    launches.push_back(builder.launch_of(saved));
  return launches;
}

}  // namespace rooftile::compiled
