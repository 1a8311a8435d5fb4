#include "readers/compiled/toolchain/cuda.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>
#include <set>

#include "base/core/error.h"
#include "base/files/file.h"
#include "base/text/text.h"
#include "readers/compiled/toolchain/entries.h"
#include "readers/compiled/toolchain/parameter_types.h"
#include "readers/compiled/toolchain/process.h"

namespace rooftile::compiled {
namespace {

namespace fs = std::filesystem;
using schema::Compilation;

// Raise it when the same tools would now give another Compilation.
const std::string recipe = "1";

// Prints where packages are installed, and where the wheels of Triton and of NVIDIA keep their
// programs, without importing them.
const std::string list_wheel_folders = R"(
import glob, sys
for root in filter(None, sys.path[1:]):
    print(root)
    for part in "nvidia/*/bin", "triton/backends/nvidia/bin":
        print(*glob.glob(glob.escape(root) + "/" + part), sep="\n")
)";

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  if (const char* home = std::getenv("CUDA_HOME")) folders.push_back(fs::path(home) / "bin");
  if (const fs::path nvcc = find_program("nvcc"); !nvcc.empty()) {
    std::error_code ignored;
    folders.push_back(fs::canonical(nvcc, ignored).parent_path());
  }
  return folders;
}

void add_dependency(Compilation& made, const fs::path& file, bool is_library) {
  schema::Dependency& dependency = *made.add_dependencies();
  dependency.set_path(fs::absolute(file).lexically_normal());
  dependency.set_is_library(is_library);
}

// A search that fails depends on the folders in which the tool may be installed later.
fs::path find_tool(const std::string& name, const TemporaryFolder& folder, Compilation& made) {
  std::vector<fs::path> further = toolkit_folders();
  const fs::path python = find_program("python3");
  if (find_program(name, further).empty() && !python.empty()) {
    // From a file, since -c would let modules in the working folder shadow the standard ones.
    write_file(folder / "wheels.py", list_wheel_folders);
    for (const std::string& line :
         split(run_program(python, {"-B", folder / "wheels.py"}, folder).output, '\n')) {
      if (!line.empty()) further.emplace_back(line);
    }
  }
  fs::path tool = find_program(name, further);
  for (const fs::path& each : tool.empty() ? program_folders(further) : std::vector{tool})
    add_dependency(made, each, true);
  return tool;
}

// The files after the colon of a Makefile's rule. nvcc puts each on a line of its own.
std::set<std::string> prerequisites_in(const std::string& rule) {
  std::set<std::string> files;
  for (const std::string& line : split(rule.substr(rule.find(" : ") + 3), '\n')) {
    std::string_view file = trim(line);
    if (file.ends_with('\\')) file = trim(file.substr(0, file.size() - 1));
    if (!file.empty()) files.insert(replace_all(std::string(file), "\\ ", " "));
  }
  return files;
}

// nvcc hands paths on to a shell, inside double quotes, and splits its options at commas.
std::string path_for_nvcc(const fs::path& path) {
  std::string text = fs::absolute(path).lexically_normal();
  if (text.find_first_of("\"$`\\,\n") != std::string::npos)
    throw InputError(path,
                     "has a character that nvcc cannot pass on: one of \" $ ` \\ and a comma");
  return text;
}

std::string one_line(const std::string& text, const char* flag) {
  if (text.find_first_of("\r\n") != std::string::npos) throw InputError(flag, "takes one line");
  return text;
}

std::string macros_of(const KernelRequest& request) {
  std::string text;
  for (const std::string& definition : request.definitions) {
    const std::size_t equals = one_line(definition, "--define").find('=');
    text += fmt::format("#define {} {}\n", definition.substr(0, equals),
                        equals == std::string::npos ? "1" : definition.substr(equals + 1));
  }
  return text;
}

class NvccJob {
 public:
  // `instance` names a template's instance that the file itself may not use.
  NvccJob(const KernelRequest& request, const std::string& target, const std::string& instance)
      : request_(request),
        nvcc_(find_program("nvcc", toolkit_folders())),
        options_{"-ptx", "-arch=" + target, "-std=c++20", "--expt-relaxed-constexpr", "-w"},
        unit_(macros_of(request) + fmt::format("#include \"{}\"\n", path_for_nvcc(request.file))) {
    if (nvcc_.empty()) {
      throw InputError(
          request.file,
          "needs nvcc, which is neither on the PATH nor in $CUDA_HOME/bin. Install the "
          "CUDA Toolkit, 12 or later, or conda-forge's cuda-nvcc");
    }
    if (request.fast_math) options_.emplace_back("--use_fast_math");
    for (const std::string& folder : request.include_folders) {
      if (std::error_code ignored; !fs::is_directory(folder, ignored))
        throw InputError("--include-dir", in_quotes(folder) + " is not a folder");
      options_.push_back("-I" + path_for_nvcc(folder));
    }
    if (!instance.empty()) {
      unit_ += fmt::format("#line 1 \"--entry\"\nauto* rooftile_entry = &{};\n",
                           one_line(instance, "--entry"));
    }
  }

  [[nodiscard]] std::string key(const std::string& source) const {
    std::vector<std::string> parts = {recipe, surroundings_digest(), nvcc_, source, unit_};
    parts.insert(parts.end(), options_.begin(), options_.end());
    return digest_of(parts);
  }

  [[nodiscard]] Compilation run() const {
    const TemporaryFolder folder;
    const std::string unit = folder / "unit.cu";
    write_file(unit, unit_);
    Compilation made;
    made.set_assembly(compile({"-lineinfo", "-MD", "-MF", folder / "unit.d"}, folder));
    for (schema::CompiledEntry& entry : entries_in(made.assembly()))
      *made.add_entries() = std::move(entry);
    add_dependency(made, nvcc_, true);
    const std::string toolkit = fs::canonical(nvcc_).parent_path().parent_path() / "";
    for (const std::string& file : prerequisites_in(content_of(folder / "unit.d"))) {
      const std::string real = fs::weakly_canonical(file);
      if (file != unit)
        add_dependency(made, file, real.starts_with("/usr/") || real.starts_with(toolkit));
    }
    name_all_parameters(made, folder);
    return made;
  }

 private:
  [[nodiscard]] std::string compile(std::vector<std::string> arguments,
                                    const TemporaryFolder& folder) const {
    arguments.insert(arguments.end(), options_.begin(), options_.end());
    arguments.insert(arguments.end(), {"-o", folder / "unit.ptx", folder / "unit.cu"});
    const Finished finished = run_program(nvcc_, arguments, folder);
    if (finished.succeeded) return content_of(folder / "unit.ptx");
    const std::string errors = errors_in(finished.errors + finished.output);
    throw InputError(request_.file, "nvcc refuses it:\n" + replace_all(errors, folder / "unit.cu",
                                                                       request_.file.string()));
  }

  // Only a build for a debugger has the names and types, and only an optimised one the right code.
  void name_all_parameters(Compilation& made, const TemporaryFolder& folder) const {
    if (made.entries().empty()) return;
    try {
      const dwarf::Entries info = dwarf::read_entries(compile({"-G"}, folder));
      for (schema::CompiledEntry& entry : *made.mutable_entries()) name_parameters(info, entry);
    } catch (const InputError& error) {
      made.add_warnings(fmt::format("parameters may have to be given by position, as --arg 0=: {}",
                                    error.what()));
    }
  }

  const KernelRequest& request_;
  fs::path nvcc_;
  std::vector<std::string> options_;
  std::string unit_;  // the text that nvcc is given, which includes the user's file
};

// The number in the first line of ptxas's report that has the pattern's.
Count reported(std::string_view report, const std::regex& pattern) {
  constexpr std::size_t longest_line = 200;
  while (!report.empty()) {
    const std::string line(take_line(report).substr(0, longest_line));
    if (std::smatch match; std::regex_search(line, match, pattern)) return std::stoll(match[1]);
  }
  return 0;
}

void disassemble(const std::string& cubin, const TemporaryFolder& folder, Compilation& made) {
  const fs::path nvdisasm = find_tool("nvdisasm", folder, made);
  if (nvdisasm.empty()) return;
  const Finished finished = run_program(nvdisasm, {"-c", "-gp", cubin}, folder);
  if (finished.succeeded) {
    made.set_machine_code(finished.output);
  } else {
    made.add_warnings(fmt::format("{} cannot read the machine code, so try a newer one: {}",
                                  nvdisasm.string(), errors_in(finished.errors)));
  }
}

Compilation assemble(const KernelRequest& request, const std::string& ptx,
                     const std::string& symbol, const std::string& target) {
  const TemporaryFolder folder;
  Compilation made;
  const fs::path ptxas = find_tool("ptxas", folder, made);
  if (ptxas.empty()) {
    throw InputError(request.file,
                     "needs ptxas. Install the CUDA Toolkit, or run: pip install triton");
  }
  const std::string input = folder / "module.ptx";
  const std::string cubin = folder / "module.cubin";
  write_file(input, ptx);
  const Finished finished = run_program(
      ptxas, {"-v", "-lineinfo", "-arch=" + target, "--entry=" + symbol, "-o", cubin, input},
      folder);
  const std::string report = finished.errors + finished.output;
  if (!finished.succeeded) {
    const std::string name = request.file.extension() == ".ptx" ? request.file.string() : "its PTX";
    throw InputError(request.file, fmt::format("ptxas refuses it for {}:\n{}", target,
                                               replace_all(errors_in(report), input, name)));
  }
  static const std::regex registers("Used ([0-9]{1,9}) registers");
  static const std::regex frame("([0-9]{1,9}) bytes stack frame");
  static const std::regex frames("([0-9]{1,9}) bytes cumulative stack");
  made.set_registers(reported(report, registers));
  made.set_stack(std::max(reported(report, frame), reported(report, frames)));
  disassemble(cubin, folder, made);
  return made;
}

struct ChosenEntry {
  CompilationPointer module;
  const schema::CompiledEntry* entry = nullptr;
};

ChosenEntry entry_of_source(const KernelRequest& request, const std::string& source,
                            const std::string& target, CompilationCache& cache) {
  const auto module_with = [&](const std::string& instance) {
    const NvccJob job(request, target, instance);
    return cache.get(job.key(source), [&] { return job.run(); });
  };
  const CompilationPointer plain = module_with("");
  if (contains(request.entry, "<") && entries_named(*plain, request.entry).empty()) {
    const CompilationPointer wider = module_with(request.entry);
    for (const schema::CompiledEntry& entry : wider->entries()) {
      if (entries_named(*plain, entry.symbol()).empty()) return {wider, &entry};
    }
  }
  return {plain, &choose_entry(*plain, request.entry, request.file)};
}

ChosenEntry entry_of_ptx(const KernelRequest& request, const std::string& source) {
  const auto module = std::make_shared<Compilation>();
  module->set_assembly(source);
  for (schema::CompiledEntry& entry : entries_in(source)) *module->add_entries() = std::move(entry);
  add_dependency(*module, request.file, false);
  return {module, &choose_entry(*module, request.entry, request.file)};
}

}  // namespace

CompilationPointer compile_cuda(const KernelRequest& request, const std::string& source,
                                const std::string& target, CompilationCache& cache) {
  const ChosenEntry chosen = request.file.extension() == ".ptx"
                                 ? entry_of_ptx(request, source)
                                 : entry_of_source(request, source, target, cache);
  const Compilation& module = *chosen.module;
  const std::string& symbol = chosen.entry->symbol();
  const std::string key =
      digest_of({recipe, surroundings_digest(), module.assembly(), symbol, target});
  const CompilationPointer assembled =
      cache.get(key, [&] { return assemble(request, module.assembly(), symbol, target); });
  const auto made = std::make_shared<Compilation>(*assembled);
  made->set_assembly(module.assembly());
  *made->add_entries() = *chosen.entry;
  made->mutable_dependencies()->MergeFrom(module.dependencies());
  made->mutable_warnings()->MergeFrom(module.warnings());
  return made;
}

}  // namespace rooftile::compiled
