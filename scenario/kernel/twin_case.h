#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "sim/kernel/lowering.h"

namespace rooftile {

namespace schema {
class Scenario;
}
struct MachineDescription;

// The compiled launches that a measured row ran, read for one device.
struct TwinCase {
  std::filesystem::path path;  // the folder, and the twin's name in it
  kernel::Lowering lowering;
  std::vector<std::string> warnings;
};

[[nodiscard]] bool has_twin(const schema::Scenario& scenario);

// A table names a twin in its own folder.
void place_twin_beside(const std::filesystem::path& table, schema::Scenario& scenario);

// Readings are remembered for as long as the folder's files stay the same.
std::shared_ptr<const TwinCase> read_twin(const std::filesystem::path& path, bool warm,
                                          const MachineDescription& description);

}  // namespace rooftile
