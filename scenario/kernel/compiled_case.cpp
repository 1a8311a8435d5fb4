#include "scenario/kernel/compiled_case.h"

#include "base/core/error.h"
#include "base/files/file.h"
#include "base/schema/fields.h"
#include "base/schema/result.pb.h"
#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr Bytes largest_source = 64 * mebibyte;
constexpr std::size_t longest_text = 400;

// The lines of the sources that a kernel was compiled from.
class Sources {
 public:
  explicit Sources(const compiled::PreparedKernel& kernel) : kernel_(kernel) {}

  // The compiler has made the path of the user's file absolute.
  [[nodiscard]] std::string name_of(const std::string& file) const {
    return is_same_file(file, kernel_.binary.file) ? kernel_.binary.file : file;
  }

  [[nodiscard]] std::string text_of(const compiled::SourceLine& source) {
    const auto [entry, fresh] = lines_.try_emplace(source.file);
    if (fresh) entry->second = split(content_of(source.file), '\n');
    if (source.line < 1 || source.line > std::ssize(entry->second)) return "";
    const std::string_view text = trim(entry->second[source.line - 1]);
    std::size_t length = std::min(text.size(), longest_text);
    while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
    return std::string(text.substr(0, length));
  }

 private:
  // A .ptx may name sources that are not on this machine. Their lines then have no text.
  [[nodiscard]] std::string content_of(const std::string& file) const {
    if (const auto own = kernel_.sources.find(file); own != kernel_.sources.end())
      return own->second;
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return "";
    try {
      return read_text_file(file, largest_source);
    } catch (const InputError&) {
      return "";
    }
  }

  const compiled::PreparedKernel& kernel_;
  std::map<std::string, std::vector<std::string>> lines_;
};

template <class Item, class List>
std::vector<Item> vector_of(const List& list) {
  return {list.begin(), list.end()};
}

}  // namespace

compiled::KernelRequest kernel_request_of(const schema::Scenario& scenario) {
  return {.file = scenario.code(),
          .entry = scenario.entry(),
          .grid = vector_of<Count>(scenario.grid()),
          .arguments = vector_of<std::string>(scenario.arg()),
          .warps = scenario.warps(),
          .stages = scenario.stages(),
          .block = vector_of<Count>(scenario.block()),
          .cluster = vector_of<Count>(scenario.cluster_dims()),
          .dynamic_shared = Bytes(as_double(scenario.shared_bytes())),
          .include_folders = vector_of<std::string>(scenario.include_dir()),
          .definitions = vector_of<std::string>(scenario.define()),
          .fast_math = scenario.fast_math()};
}

CompiledCase read_compiled_case(schema::Scenario& scenario, const Device& device,
                                const compiled::Toolchain& toolchain) {
  if (!scenario.has_code()) throw InputError("code needs --code");
  if (scenario.has_dtype())
    throw InputError("--dtype", "does not apply to code, whose arguments have their own types");
  CompiledCase code{toolchain.prepare(kernel_request_of(scenario), device)};
  code.prepared.launch.warm = scenario.cache() == "warm";
  code.kernel = compiled::read_kernel(code.prepared.binary, code.prepared.launch, device);
  code.kernel.program.name = code.prepared.name;
  const auto is_in_range = [](const char* name, Count value) {
    const schema::Rules& rules = rules_of(*schema::Scenario::descriptor()->FindFieldByName(name));
    return as_double(value) >= rules.min() && as_double(value) <= rules.max();
  };
  if (is_in_range("warps", code.prepared.warps)) scenario.set_warps(code.prepared.warps);
  if (is_in_range("stages", code.prepared.stages)) scenario.set_stages(code.prepared.stages);
  return code;
}

void describe_code(const CompiledCase& code, const Device& device, schema::Result& result) {
  const compiled::Dimensions& block = code.prepared.launch.block;
  schema::KernelDetail& out = *result.mutable_kernel();
  out.set_target(device.target);
  out.set_threads(block[0] * block[1] * block[2]);
  out.set_registers(code.kernel.registers);
  out.set_spill_bytes(code.kernel.stack.value());
  out.set_shared_bytes(code.kernel.program.shared_memory.value());
  for (const auto* warnings : {&code.prepared.warnings, &code.kernel.warnings}) {
    for (const std::string& warning : *warnings) result.add_warnings(warning);
  }
}

void add_line_times(const CompiledCase& code, const Device& device, Hertz clock, Seconds time,
                    schema::Result& result) {
  Sources sources(code.prepared);
  for (const compiled::LineTime& each : compiled::time_by_line(code.kernel, device, clock)) {
    schema::LineTime& line = *result.add_lines();
    line.set_file(sources.name_of(each.source.file));
    line.set_line(each.source.line);
    line.set_time_us(time * each.share / microsecond);
    line.set_share(each.share);
    line.set_limit(each.reason);
    line.set_text(sources.text_of(each.source));
  }
}

}  // namespace rooftile
