#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sim/cost/operator_cost.h"

namespace rooftile {

namespace schema {
class Scenario;
}
namespace compiled {
class Toolchain;
}
struct BoundKernel;
struct CompiledCase;
struct MachineDescription;
struct TwinCase;

enum class Launch { graph, eager, none };

// One kernel in a microbenchmark, and how it is timed.
struct KernelCase {
  Operator op;
  bool warm = true;
  bool dirty = false;  // the cache is full of lines that await their write-back
  Launch launch = Launch::graph;
  gpu::Load load = gpu::Load::burst;
  Count weight_copies = 1;
  bool constant_weights = false;
  kernel::Tiling tiling;
  std::optional<kernel::Lowering> program;   // a user's own, in place of `op`
  std::shared_ptr<const CompiledCase> code;  // what `program` was read from, if it was compiled
  std::shared_ptr<const TwinCase> twin;      // runs `op`, in place of a library's kernel
  std::shared_ptr<const BoundKernel> bound;  // likewise, from one of the stack's bindings
  std::optional<Hertz> locked_clock;
  Seconds pause;

  [[nodiscard]] bool is_of_library() const { return !program && !twin && !bound; }
};

// Also writes the defaults that it chose into `scenario`. Without a toolchain, it refuses code.
KernelCase read_kernel_case(schema::Scenario& scenario, const MachineDescription& description,
                            const compiled::Toolchain* toolchain = nullptr);

// What is in the cache when an operator's case starts.
Residency residency_of(const KernelCase& kernel, const Machine& machine);

struct KernelTiming {
  DetailedCost detail;
  Seconds launch_cost;

  [[nodiscard]] Seconds time() const { return detail.cost.time + launch_cost; }
};

KernelTiming time_kernel(const KernelCase& kernel, const Machine& given, Fidelity fidelity,
                         bool extrapolate = true);

// Warnings for the operator's formats that the device has no matrix hardware for.
std::vector<std::string> format_warnings(const Operator& op, const Device& device);

}  // namespace rooftile
