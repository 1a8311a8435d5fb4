#include "scenario/bindings/launch_template.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files/file.h"
#include "base/files/file_watch.h"
#include "base/schema/scenario.pb.h"
#include "base/text/text.h"
#include "sim/gpu/engine.h"
#include "sim/kernel/program_file.h"

namespace rooftile {
namespace {

using expressions::Expression;
using expressions::Lookup;

// Only the engine detects a deadlock, and it would be too slow for every shape of a server. One
// block shows it as well, in twice as many steps as a wait can lag.
void refuse_deadlock(gpu::TileProgram launch, const Device& device) {
  constexpr Count most_steps = 130;
  Count steps = 0;
  for (const gpu::Grid& grid : launch.grids)
    steps = std::max(steps, grid.summarize_steps().longest);
  launch.grids = {{.steps = gpu::fixed_steps(std::min(steps, most_steps))}};
  launch.dealt_blocks = 0;
  gpu::simulate(launch, device, device.clock);
}

}  // namespace

std::string place_of(const Provenance& provenance, std::string path) {
  for (;; path.erase(path.rfind('.'))) {
    if (const auto own = provenance.origins.find(path); own != provenance.origins.end())
      return own->second;
    const auto inner = provenance.origins.lower_bound(path + ".");
    if (inner != provenance.origins.end() && inner->first.starts_with(path + "."))
      return inner->second;
    if (!contains(path, ".")) return provenance.file;
  }
}

LaunchTemplate::LaunchTemplate(const schema::BoundLaunch& fields, const std::string& path,
                               const Provenance& provenance, const std::vector<std::string>& names)
    : fields_(fields) {
  if (fields.has_code() == fields.has_program())
    throw InputError(place_of(provenance, path), path + " needs either code or program");
  static const std::set<std::string> sizes = {"when",  "grid",   "block",       "cluster_dims",
                                              "warps", "stages", "shared_bytes"};
  static const std::set<std::string> of_programs = {"name", "when", "program", "arg"};
  for (const FieldValue& field : list_fields(fields)) {
    const std::string place = place_of(provenance, path + "." + field.path) + ": " + field.path;
    if (fields.has_program() && !of_programs.contains(field.path))
      throw InputError(place, "is for code; a program takes only arg and when");
    if (sizes.contains(field.path)) sizes_.emplace(field.path, Expression(field.text, place));
  }
  for (const std::string& argument : fields.arg())
    arguments_.emplace_back(argument, place_of(provenance, path + ".arg"), names,
                            fields.has_code());
  if (!fields.has_program()) return;
  try {
    program_ = parse_document(read_text_file(fields.program(), largest_document), fields.program());
  } catch (const InputError& error) {
    throw InputError(place_of(provenance, path + ".program"), error.what());
  }
}

std::vector<const Expression*> LaunchTemplate::parts() const {
  std::vector<const Expression*> all;
  all.reserve(sizes_.size());
  for (const auto& [field, expression] : sizes_) all.push_back(&expression);
  for (const ArgumentTemplate& argument : arguments_)
    std::ranges::copy(argument.parts(), std::back_inserter(all));
  return all;
}

bool LaunchTemplate::runs(const Lookup& lookup) const {
  const auto condition = sizes_.find("when");
  return condition == sizes_.end() || condition->second.number(lookup) != 0;
}

std::vector<std::string> LaunchTemplate::arguments_for(const Lookup& lookup) const {
  std::vector<std::string> all;
  all.reserve(arguments_.size());
  for (const ArgumentTemplate& argument : arguments_) all.push_back(argument.filled(lookup));
  return all;
}

// The sizes go through the flags' own fields, and so meet the same limits.
compiled::KernelRequest LaunchTemplate::request_for(const Lookup& lookup) const {
  schema::Scenario flags;
  for (const auto& [field, expression] : sizes_) {
    if (field != "when")
      set_field(flags, field, expressions::to_text(expression.value(lookup)), "");
  }
  compiled::KernelRequest request = kernel_request_of(flags);
  request.file = fields_.code();
  request.entry = fields_.entry();
  request.arguments = arguments_for(lookup);
  request.include_folders.assign(fields_.include_dir().begin(), fields_.include_dir().end());
  request.definitions.assign(fields_.define().begin(), fields_.define().end());
  request.fast_math = fields_.fast_math();
  return request;
}

FilledLaunch LaunchTemplate::filled_program(const Lookup& lookup, const Residence& residence,
                                            const Device& device) const {
  FilledLaunch filled{.lowering = kernel::read_program(program_, device, arguments_for(lookup)),
                      .files = {fields_.program()}};
  for (gpu::TileProgram& launch : filled.lowering.launches) {
    for (gpu::Buffer& buffer : launch.buffers)
      buffer.resident = residence(buffer.name, buffer.size, buffer.resident);
    refuse_deadlock(launch, device);
  }
  return filled;
}

FilledLaunch LaunchTemplate::filled(const Lookup& lookup, const Residence& residence,
                                    const Device& device,
                                    const compiled::Toolchain& toolchain) const {
  if (fields_.has_program()) return filled_program(lookup, residence, device);
  const compiled::KernelRequest request = request_for(lookup);
  std::unique_lock lock(*compiling_);
  const auto code =
      std::make_shared<CompiledCase>(CompiledCase{toolchain.prepare(request, device)});
  lock.unlock();
  for (compiled::Array& array : code->prepared.launch.arrays)
    array.resident = residence(array.name, array.size, 0);
  code->kernel = compiled::read_kernel(code->prepared.binary, code->prepared.launch, device);
  code->kernel.program.name = code->prepared.name;
  FilledLaunch filled{{.launches = {code->kernel.program}}, code, {request.file}};
  for (const std::filesystem::path& file : code->prepared.inputs) {
    // A long-lived process keeps this reading until one of the files that it has read changes.
    note_reading(file);
    if (!is_same_file(file, request.file)) filled.files.push_back(file);
  }
  return filled;
}

}  // namespace rooftile
