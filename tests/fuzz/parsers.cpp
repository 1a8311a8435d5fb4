#include "tests/fuzz/parsers.h"

#include <sys/mman.h>

#include <bit>
#include <fstream>

#include "base/core/error.h"
#include "base/expressions/definitions.h"
#include "base/text/encoding.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "base/text/time_text.h"
#include "readers/compiled/assembly/amdgcn.h"
#include "readers/compiled/assembly/ptx.h"
#include "readers/compiled/assembly/sass.h"
#include "readers/compiled/read_kernel.h"
#include "readers/compiled/toolchain/array_values.h"
#include "readers/compiled/toolchain/entries.h"
#include "readers/compiled/toolchain/parameter_types.h"
#include "readers/compiled/toolchain/parameters.h"
#include "readers/compiled/twins/saved_launch.h"
#include "readers/compiled/twins/twin_file.h"
#include "readers/configs/model_config.h"
#include "readers/measurements/card.h"
#include "readers/measurements/measurements.h"
#include "readers/measurements/micro.h"
#include "readers/measurements/ncu.h"
#include "readers/requests/request_trace.h"
#include "readers/traces/read_trace.h"
#include "scenario/bindings/argument_template.h"
#include "scenario/simulator.h"
#include "sim/kernel/program_file.h"
#include "study/compare/compare.h"
#include "study/sweep/study.h"

namespace rooftile::testing {
namespace {

// For the readers that take a path. The file is in memory, and goes with the process.
std::string as_file(const std::string& bytes) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

Node as_document(const std::string& bytes) {
  return parse_document(decode_text(bytes, "input"), "input");
}

// One quantity or date on each line, after its unit's name.
void read_values(const std::string& bytes) {
  static const std::vector<std::string> units = {"count", "tokens", "B", "capacity",
                                                 "B/s",   "Hz",     "s", "USD/h"};
  for (const std::string& line : split(decode_text(bytes, "input"), '\n')) {
    if (line.empty() || is_date(line)) continue;
    const std::string unit = line.substr(0, line.find(' '));
    const bool known = std::find(units.begin(), units.end(), unit) != units.end();
    const std::string_view named = known ? std::string_view(unit) : "";
    format_quantity(parse_quantity(line.substr(named.size()), named), named);
  }
}

// The first line says which kind it is, as in "# system".
void read_description(const std::string& bytes) {
  if (bytes.starts_with("# calibration")) {
    parse_calibration(as_document(bytes));
  } else if (bytes.starts_with('{')) {
    parse_card(as_document(bytes), "input");
  } else {
    MachineRequest request{.device = "h100-sxm"};
    (bytes.starts_with("# system")  ? request.system
     : bytes.starts_with("# stack") ? request.stack
                                    : request.device) = as_file(bytes);
    static_cast<void>(MachineCache().machine(request));
  }
}

void read_config(const std::string& bytes) { summarize(read_model_config(as_document(bytes))); }

void read_study_or_variants(const std::string& bytes) {
  const Node root = as_document(bytes);
  if (root.find("variants") != nullptr) {
    read_comparison(root, "");
  } else {
    const Study study = read_study(root, "");
    static_cast<void>(study.questions_with(study.values_at(study.points - 1)));
  }
}

void read_tile_program(const std::string& bytes) {
  static const Device device = MachineCache().machine({.device = "h100-sxm"}).machine.device;
  kernel::program_text(kernel::read_program(as_document(bytes), device), device);
}

void read_table_or_log(const std::string& bytes) {
  const std::string text = decode_text(bytes, "input");
  if (is_ncu_csv(text)) {
    parse_ncu_csv(text, "input");
  } else if (is_micro_table(text, "input")) {
    parse_micro_table(text, "input");
  } else {
    parse_measurements(text, "input");
  }
}

void read_benchmark(const std::string& bytes) {
  parse_measurements(decode_text(bytes, "input"), "input");
}

// A log states all but the device, so a row with an error counts as refused.
void read_job_log(const std::string& bytes) {
  MeasurementOptions options;
  options.overrides.set_device("h100-sxm");
  for (const Measurement& row :
       parse_measurements(decode_text(bytes, "input"), "input", options).rows) {
    if (!row.error.empty()) throw InputError(row.error);
  }
}

void read_amd_assembly(const std::string& bytes) { compiled::read_amdgcn(bytes, "k"); }

// One on each line, but none that names a file, which could be any.
std::vector<compiled::Argument> arguments_in(const std::string& bytes, std::string_view prefix) {
  std::vector<std::string> items;
  for (const std::string& line : split(bytes, '\n')) {
    if (line.size() > prefix.size() && line.starts_with(prefix) &&
        compiled::values_file(line).empty())
      items.push_back(line.substr(prefix.size()));
  }
  return compiled::parse_arguments(items);
}

void read_arguments(const std::string& bytes) { arguments_in(bytes, ""); }

// A NAME=VALUE on each line, as a binding gives a kernel's argument. Those with a name that starts
// with "let " define it for the others.
void read_expressions(const std::string& bytes) {
  expressions::Definitions definitions;
  std::vector<std::string> arguments;
  for (const std::string& line : split(bytes, '\n')) {
    const std::size_t equals = line.find('=');
    if (line.starts_with("let ") && equals != std::string::npos) {
      definitions.define(line.substr(4, equals - 4), {line.substr(equals + 1), "input"});
    } else if (!line.empty()) {
      arguments.push_back(line);
    }
  }
  definitions.check({});
  const expressions::Lookup lookup = definitions.lookup();
  for (const std::string& line : arguments)
    static_cast<void>(ArgumentTemplate(line, "input", definitions.names(), true).filled(lookup));
}

// The whole way to a tile program, with two arrays and a number for the parameters.
void read_ptx_kernel(const std::string& bytes) {
  static const Device device = MachineCache().machine({.device = "h100-sxm"}).machine.device;
  const auto word = [](compiled::Word value) {
    const auto parts = std::bit_cast<std::array<std::uint8_t, 8>>(value);
    return compiled::Parameter{{parts.begin(), parts.end()}};
  };
  compiled::read_kernel({.file = "input", .entry = "k", .assembly = bytes},
                        {.grid = {12, 2, 1},
                         .block = {64, 1, 1},
                         .arrays = {{"from", mebibyte, 4, true, {1, 2, 3}}, {"to", mebibyte, 4}},
                         .parameters = {word(compiled::address_of_array(0)),
                                        word(compiled::address_of_array(1)), word(9)}},
                        device);
}

void read_machine_code(const std::string& bytes) {
  compiled::Listing listing = compiled::read_ptx(R"(.entry k() { .reg .b32 %r<4>; .reg .pred %p;
mov.b32 %r0, %tid.x;
again: ld.shared.f32 %r1, [%r0];
fma.rn.f32 %r2, %r1, %r1, %r2;
add.s32 %r0, %r0, 4; setp.lt.s32 %p, %r0, 64; @%p bra again;
ret; })",
                                                 "k");
  compiled::count_machine_code(bytes, listing);
}

void read_integers(const std::string& bytes) { compiled::parse_values(bytes); }

// The parameters of a module's entries, with their types if it has them, filled from its comments.
void read_signature(const std::string& bytes) {
  for (schema::CompiledEntry& entry : compiled::entries_in(bytes)) {
    if (contains(bytes, ".debug_info"))
      compiled::name_parameters(compiled::dwarf::read_entries(bytes), entry);
    compiled::Launch launch;
    compiled::lay_out_parameters(entry, arguments_in(bytes, "// --arg "), {}, launch);
  }
}

void read_twins(const std::string& bytes) {
  const compiled::TwinFile file(bytes, "input");
  for (const std::string& name : file.names()) {
    if (const auto record = file.find(name); record && record->has_twin())
      compiled::launches_of(record->twin(), file.place_of(name));
  }
}

void read_requests(const std::string& bytes) { read_request_trace(as_file(bytes)); }

void read_any_trace(const std::string& bytes) { read_trace(as_file(bytes)); }

}  // namespace

const std::map<std::string, Parser>& parsers() {
  // Those that share a function are told apart by content, so their examples keep the fuzzer on
  // each.
  static const std::map<std::string, Parser> all = {
      {"amdgcn", read_amd_assembly},     {"ptx", read_ptx_kernel},
      {"sass", read_machine_code},       {"values", read_values},
      {"expression", read_expressions},  {"argument", read_arguments},
      {"integers", read_integers},       {"signature", read_signature},
      {"description", read_description}, {"twins", read_twins},
      {"config", read_config},           {"study", read_study_or_variants},
      {"program", read_tile_program},    {"measurements", read_table_or_log},
      {"benchmark", read_benchmark},     {"aiperf", read_benchmark},
      {"megatron", read_job_log},        {"torchtitan", read_job_log},
      {"startup", read_job_log},         {"requests", read_requests},
      {"profile", read_any_trace},       {"chakra", read_any_trace},
      {"graph", read_any_trace},         {"nsys", read_any_trace},
      {"rocprof", read_any_trace}};
  return all;
}

}  // namespace rooftile::testing
