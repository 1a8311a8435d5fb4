#include "readers/compiled/twins/twin_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/core/error.h"
#include "base/files/byte_stream.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/compiled/toolchain/cuda.h"
#include "readers/compiled/toolchain/toolchain.h"
#include "readers/compiled/twins/saved_launch.h"

namespace rooftile::compiled {
namespace {

namespace fs = std::filesystem;

// kernels/measure and the collector write the first, and rooftile-measure by itself the second.
constexpr std::array<const char*, 2> file_names = {"twins.jsonl.gz", "twins.jsonl"};
constexpr Bytes largest_file = gibibyte;
constexpr Count most_registers = 512;
constexpr Count largest_stack = 1 << 20;

std::string unpacked(const fs::path& file) {
  ByteStream stream(file);
  std::string text;
  while (stream.read_into(text)) {
    if (Bytes(as_double(std::ssize(text))) > largest_file)
      throw InputError(file, "unpacks to more than the limit of " + to_text(largest_file));
  }
  return text;
}

void assemble(const std::string& target, Binary& binary) {
  static CompilationCache cache(CompilationCache::usual_folder());
  check_target({.name = binary.file, .target = target});
  const CompilationPointer made = compile_cuda(
      {.file = binary.file + ".ptx", .entry = binary.entry}, binary.assembly, target, cache);
  binary.machine_code = made->machine_code();
  binary.registers = made->registers();
  binary.stack = Bytes(as_double(made->stack()));
}

}  // namespace

TwinFolder::TwinFolder(fs::path folder) : folder_(std::move(folder)) {
  for (const char* name : file_names) {
    if (std::error_code ignored; fs::is_regular_file(folder_ / name, ignored))
      files_.emplace_back(unpacked(folder_ / name), folder_ / name);
  }
  if (files_.empty()) {
    throw InputError(folder_ / file_names.front(),
                     "is missing. Keep it beside the tables that name its twins, or give --twin "
                     "none for a built-in kernel of the same tiling");
  }
}

std::string TwinFolder::state_of(const fs::path& folder) {
  std::string state = fs::absolute(folder / "");
  for (const char* name : file_names) state += "\n" + stamp_of(folder / name);
  return state;
}

std::pair<schema::TwinRecord, std::string> TwinFolder::record_and_place(
    const std::string& name) const {
  for (const TwinFile& file : files_) {
    if (std::optional<schema::TwinRecord> record = file.find(name))
      return {std::move(*record), file.place_of(name)};
  }
  throw InputError(folder_, "its twins have no record named " + in_quotes(name));
}

std::shared_ptr<const schema::SavedCode> TwinFolder::code_of(const std::string& name) const {
  return modules_.get(name, [&] {
    auto [record, place] = record_and_place(name);
    if (!record.has_code()) throw InputError(place, in_quotes(name) + " is not code");
    return std::move(*record.mutable_code());
  });
}

Binary TwinFolder::binary_of(const schema::SavedLaunch& launch) const {
  const std::shared_ptr<const schema::SavedCode> code = code_of(launch.code());
  Binary binary{.file = folder_ / launch.code(),
                .entry = launch.entry(),
                .isa = code->target().starts_with("gfx") ? Isa::amdgcn : Isa::ptx,
                .assembly = code->assembly(),
                .machine_code = code->machine_code()};
  if (binary.isa == Isa::amdgcn) return binary;
  const auto used =
      std::ranges::find(code->entries(), launch.entry(), &schema::EntryResources::name);
  if (used == code->entries().end() || binary.machine_code.empty()) {
    assemble(code->target(), binary);
    return binary;
  }
  if (used->registers() < 1 || used->registers() > most_registers || used->stack_bytes() < 0 ||
      used->stack_bytes() > largest_stack)
    throw InputError(binary.file, "states registers or a stack that no GPU gives a thread");
  binary.registers = used->registers();
  binary.stack = Bytes(as_double(used->stack_bytes()));
  return binary;
}

Twin TwinFolder::load(const std::string& name) const {
  const auto [record, place] = record_and_place(name);
  if (!record.has_twin()) throw InputError(place, in_quotes(name) + " is not a twin");
  std::vector<Launch> launches = launches_of(record.twin(), place);
  Twin twin{.main = static_cast<std::size_t>(record.twin().main())};
  for (const schema::SavedLaunch& saved : record.twin().launches()) {
    twin.launches.push_back(
        {saved.kernel(), code_of(saved.code())->target(),
         binaries_.get({saved.code(), saved.entry()}, [&] { return binary_of(saved); }),
         std::move(launches[twin.launches.size()])});
  }
  return twin;
}

}  // namespace rooftile::compiled
