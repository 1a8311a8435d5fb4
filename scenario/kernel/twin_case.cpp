#include "scenario/kernel/twin_case.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "arch/machine_description.h"
#include "base/core/error.h"
#include "base/schema/scenario.pb.h"
#include "readers/compiled/toolchain/cache.h"
#include "readers/compiled/twins/twin_folder.h"
#include "sim/kernel/reuse.h"

namespace rooftile {
namespace {

namespace fs = std::filesystem;

// More than the rows of a whole suite, which a fit goes through several times.
constexpr std::size_t most_readings = 4096;

std::shared_ptr<const compiled::TwinFolder> open_folder(const fs::path& folder,
                                                        const std::string& state) {
  static Memo<std::string, std::shared_ptr<const compiled::TwinFolder>> folders(4);
  // The rows of a table come on many threads at once, and only one should unpack the file.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return *folders.get(state, [&] { return std::make_shared<const compiled::TwinFolder>(folder); });
}

std::set<std::string> arrays_written_by(const gpu::TileProgram& program) {
  std::set<std::string> names;
  for (const gpu::WarpGroup& group : program.groups) {
    for (const auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
      for (const gpu::Instruction& instruction : *section) {
        if (instruction.opcode == gpu::Opcode::store)
          names.insert(program.buffers[instruction.tile.buffer].name);
      }
    }
  }
  return names;
}

// A launch finds in the cache what the one before it wrote, as far as that fits.
void keep_results(const gpu::TileProgram& before, const Device& device, compiled::Launch& launch) {
  const std::set<std::string> written = arrays_written_by(before);
  Bytes size;
  for (const compiled::Array& array : launch.arrays) {
    if (written.contains(array.name)) size += array.size;
  }
  for (compiled::Array& array : launch.arrays) {
    if (written.contains(array.name))
      array.resident = kernel::surviving_share(size, device.lasting_cache());
  }
}

void check_vendor(const fs::path& path, const std::string& target, const Device& device) {
  if (device.target.empty() || target.starts_with("gfx") == device.target.starts_with("gfx"))
    return;
  throw InputError(path, fmt::format("was compiled for {}, and the target of {} is {}. --twin none "
                                     "times a built-in kernel of the same tiling",
                                     target, device.name, device.target));
}

TwinCase read_launches(const fs::path& path, compiled::Twin twin, bool warm, const Device& device) {
  TwinCase result{.path = path, .lowering = {.main = twin.main}};
  std::vector<gpu::TileProgram>& programs = result.lowering.launches;
  for (compiled::TwinLaunch& each : twin.launches) {
    check_vendor(path, each.target, device);
    each.launch.warm = warm;
    if (!programs.empty()) keep_results(programs.back(), device, each.launch);
    compiled::KernelProgram kernel = compiled::read_kernel(*each.binary, each.launch, device);
    kernel.program.name = each.name;
    programs.push_back(std::move(kernel.program));
    for (const std::string& warning : kernel.warnings) {
      if (std::ranges::count(result.warnings, warning) == 0) result.warnings.push_back(warning);
    }
  }
  return result;
}

}  // namespace

bool has_twin(const schema::Scenario& scenario) {
  return !scenario.twin().empty() && scenario.twin() != "none";
}

void place_twin_beside(const fs::path& table, schema::Scenario& scenario) {
  if (has_twin(scenario)) scenario.set_twin(table.parent_path() / scenario.twin());
}

std::shared_ptr<const TwinCase> read_twin(const fs::path& path, bool warm,
                                          const MachineDescription& description) {
  static Memo<std::string, TwinCase> readings(most_readings);
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string state = compiled::TwinFolder::state_of(folder);
  const std::string key = compiled::digest_of(
      {state, path, warm ? "warm" : "cold", description.device.fields.SerializeAsString()});
  return readings.get(key, [&] {
    return read_launches(path, open_folder(folder, state)->load(path.filename()), warm,
                         description.machine.device);
  });
}

}  // namespace rooftile
