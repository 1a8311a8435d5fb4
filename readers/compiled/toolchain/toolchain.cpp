#include "readers/compiled/toolchain/toolchain.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/core/error.h"
#include "base/files/file.h"
#include "base/text/text.h"
#include "readers/compiled/toolchain/cuda.h"
#include "readers/compiled/toolchain/parameters.h"
#include "readers/compiled/toolchain/process.h"
#include "readers/compiled/toolchain/triton.h"

namespace rooftile::compiled {
namespace {

bool is_amd(const Device& device) { return device.target.starts_with("gfx"); }

void refuse_other_options(const KernelRequest& request) {
  const bool triton = is_triton(request.file);
  const bool cuda = request.file.extension() == ".cu";
  const auto refuse = [](bool is_misplaced, const char* flag, const char* cause) {
    if (is_misplaced) throw InputError(flag, cause);
  };
  refuse(!triton && !cuda && request.file.extension() != ".ptx", "--code",
         "takes a .py with Triton kernels, a .cu or a .ptx");
  refuse(request.grid.empty(), "--grid", "is required, as X[,Y[,Z]]");
  refuse(!triton && request.block.empty(), "--block", "is required for CUDA, as X[,Y[,Z]] threads");
  refuse(triton && !request.block.empty(), "--block", "is for CUDA; Triton takes --warps");
  refuse(triton && !request.cluster.empty(), "--cluster-dims",
         "is for CUDA; Triton takes --arg num_ctas=N");
  refuse(triton && request.dynamic_shared > Bytes(0), "--shared-bytes",
         "is for CUDA; Triton allocates shared memory itself");
  refuse(!triton && request.warps > 0, "--warps", "is for Triton; CUDA takes --block");
  refuse(!triton && request.stages > 0, "--stages", "is for Triton");
  refuse(!cuda && !request.include_folders.empty(), "--include-dir", "is for a .cu");
  refuse(!cuda && !request.definitions.empty(), "--define", "is for a .cu");
  refuse(!cuda && request.fast_math, "--fast-math", "is for a .cu");
}

Dimensions dimensions_of(const std::vector<Count>& given, const char* flag) {
  Dimensions dimensions{1, 1, 1};
  if (given.size() > dimensions.size() ||
      std::ranges::any_of(given, [](Count extent) { return extent < 1; }))
    throw InputError(flag, "takes X[,Y[,Z]], each at least 1");
  std::ranges::copy(given, dimensions.begin());
  return dimensions;
}

// Triton's grid counts programs, each of which is a cluster along x.
void shape_triton_launch(const schema::Compilation& made, Launch& launch) {
  constexpr Count largest_cluster = 16;
  if (made.threads() < 1 || made.cluster() < 1 || made.cluster() > largest_cluster ||
      made.shared() < 0 || made.scratch() < 0)
    throw InputError("--code", "was compiled for a launch that no GPU can run");
  launch.block = {made.threads(), 1, 1};
  launch.cluster = {made.cluster(), 1, 1};
  launch.grid[0] *= made.cluster();
  launch.dynamic_shared = Bytes(as_double(made.shared()));
}

}  // namespace

void check_target(const Device& device) {
  if (device.target.empty()) {
    throw InputError(device.name,
                     "names no target to compile for. Add a line such as 'target: sm_90a' or "
                     "'target: gfx942' to its description, or give --set target=sm_90a");
  }
  constexpr std::size_t longest = 8;
  static const std::regex form("sm_[1-9][0-9]{1,2}[af]?|gfx[0-9]{1,2}[0-9a-f]{2}");
  if (device.target.size() > longest || !std::regex_match(device.target, form)) {
    throw InputError(device.name + ": target",
                     in_quotes(device.target) + " is no target like sm_90a or gfx942");
  }
}

bool is_triton(const std::filesystem::path& file) {
  return file.extension() == ".py" || file.extension() == handed_over_extension;
}

Toolchain::Toolchain(Consent consent)
    : Toolchain(std::move(consent), CompilationCache::usual_folder()) {}

Toolchain::Toolchain(Consent consent, const std::filesystem::path& cache_folder)
    : consent_(std::move(consent)), cache_(std::make_unique<CompilationCache>(cache_folder)) {}

Toolchain::~Toolchain() = default;

PreparedKernel Toolchain::prepare(const KernelRequest& request, const Device& device) const {
  consent_.require(request.file);
  refuse_other_options(request);
  check_target(device);
  const bool triton = is_triton(request.file);
  if (!triton && is_amd(device)) {
    throw InputError(request.file, fmt::format("is for NVIDIA's GPUs, but the target of {} is {}",
                                               device.name, device.target));
  }
  Launch launch{.grid = dimensions_of(request.grid, "--grid"),
                .block = dimensions_of(request.block, "--block"),
                .cluster = dimensions_of(request.cluster, "--cluster-dims"),
                .dynamic_shared = request.dynamic_shared};
  std::vector<Argument> arguments = parse_arguments(request.arguments);
  const std::string source = read_text_file(request.file, largest_compiler_output);
  const CompilationPointer made = triton
                                      ? compile_triton(request, source, arguments, device, *cache_)
                                      : compile_cuda(request, source, device.target, *cache_);
  const schema::CompiledEntry& entry = made->entries(0);
  if (triton) shape_triton_launch(*made, launch);
  const Bytes scratch(product(made->scratch(), launch.grid[0], launch.grid[1], launch.grid[2]));
  PreparedKernel kernel{.name = entry.name(), .warps = made->warps(), .stages = made->stages()};
  kernel.warnings = lay_out_parameters(entry, std::move(arguments), scratch, launch);
  kernel.warnings.insert(kernel.warnings.begin(), made->warnings().begin(), made->warnings().end());
  kernel.launch = std::move(launch);
  kernel.binary = {.file = made->has_file() ? made->file() : request.file.string(),
                   .entry = entry.symbol(),
                   .isa = is_amd(device) ? Isa::amdgcn : Isa::ptx,
                   .assembly = made->assembly(),
                   .machine_code = made->machine_code(),
                   .registers = made->registers(),
                   .stack = Bytes(as_double(made->stack()))};
  for (const schema::Dependency& file : made->dependencies()) {
    if (!file.is_library()) kernel.inputs.emplace_back(file.path());
  }
  for (const auto& [name, text] : made->sources()) kernel.sources[name] = text;
  return kernel;
}

}  // namespace rooftile::compiled
