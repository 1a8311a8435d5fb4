#include "validate/accuracy/counters.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenario/kernel/bound_case.h"
#include "sim/gpu/instruction_timing.h"
#include "validate/accuracy/statistics.h"

namespace rooftile {
namespace {

using Reading = std::optional<double>;

// Nsight Compute's details page and raw page name one counter differently.
Reading first_of(const NcuLaunch& launch, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const Reading value = launch.value(name)) return value;
  }
  return std::nullopt;
}

Reading duration_of(const NcuLaunch& launch) {
  return first_of(launch, {"Duration", "gpu__time_duration.sum"});
}

Reading cycles_of(const NcuLaunch& launch) {
  return first_of(launch, {"Elapsed Cycles", "gpc__cycles_elapsed.max", "sm__cycles_elapsed.max"});
}

std::optional<Hertz> clock_of(const NcuLaunch& launch) {
  const Reading stated = first_of(launch, {"SM Frequency", "gpc__cycles_elapsed.avg.per_second",
                                           "sm__cycles_elapsed.avg.per_second"});
  if (stated > 0) return Hertz(*stated);
  if (cycles_of(launch) > 0 && duration_of(launch) > 0) {
    return Cycles(*cycles_of(launch)) / Seconds(*duration_of(launch));
  }
  return std::nullopt;
}

Reading dram_bytes_of(const NcuLaunch& launch) {
  if (const Reading all = launch.value("dram__bytes.sum")) return all;
  const Reading read = launch.value("dram__bytes_read.sum");
  const Reading written = launch.value("dram__bytes_write.sum");
  if (read && written) return *read + *written;
  Reading rate = launch.value("Memory Throughput", "byte/s");
  if (!rate) rate = launch.value("dram__bytes.sum.per_second");
  return rate && duration_of(launch) ? Reading(*rate * *duration_of(launch)) : std::nullopt;
}

Reading volume_of(const std::array<Count, 3>& extents, Reading stated) {
  return stated || extents[0] == 0 ? stated : product(extents[0], extents[1], extents[2]);
}

const NcuLaunch& choose_launch(const Profile& profile, const std::string& id,
                               schema::Validation& report) {
  const std::vector<NcuLaunch>& launches = profile.launches;
  if (launches.empty()) throw InputError(profile.file, "holds no profiled launch");
  if (!id.empty()) {
    std::vector<std::string> ids;
    for (const NcuLaunch& launch : launches) {
      if (launch.id == id) return launch;
      ids.push_back(launch.id);
    }
    throw InputError("--launch-id", unknown_choice("launch", id, ids));
  }
  const NcuLaunch& longest = *std::ranges::max_element(launches, {}, duration_of);
  if (launches.size() > 1) {
    report.add_notes(
        fmt::format("{} has {} launches; ID {} is the longest, and --launch-id names another",
                    profile.file, launches.size(), longest.id));
  }
  return longest;
}

schema::Scenario as_profiled(const schema::Scenario& given, std::optional<Hertz> clock) {
  schema::Scenario scenario;
  scenario.set_command("kernel");
  scenario.set_cache("cold");
  scenario.set_launch("none");
  if (clock) {
    scenario.add_set(fmt::format("clock={}", clock->value()));
    scenario.add_set(fmt::format("rated_clock={}", clock->value()));
    // Whatever the power limit did is in the recorded clock already.
    scenario.add_set("power.limit=1000 kW");
  }
  scenario.MergeFrom(given);
  return scenario;
}

// Nsight Compute's reasons for a warp's stall, under the engine's nearest states of an SM.
struct StallGroup {
  const char* name;
  std::vector<std::string_view> reasons;
  std::vector<gpu::SmState> states;
};

const std::vector<StallGroup>& stall_groups() {
  using enum gpu::SmState;
  static const std::vector<StallGroup> groups = {
      {"stalls: pipes",
       {"selected", "not_selected", "math_pipe_throttle", "gmma", "dispatch_stall"},
       {tensor, vector, special}},
      {"stalls: shared memory", {"short_scoreboard", "mio_throttle"}, {shared}},
      {"stalls: memory wait", {"long_scoreboard", "drain", "membar"}, {memory_wait}},
      {"stalls: memory throttle", {"lg_throttle", "tex_throttle"}, {memory_throttle}},
      {"stalls: dependency",
       {"wait", "barrier", "sleeping", "branch_resolving", "no_instruction", "imc_miss", "misc"},
       {dependency}}};
  return groups;
}

void add_counter(const char* name, const char* unit, Reading measured, double simulated,
                 schema::ProfileComparison& comparison) {
  if (!measured) return;
  schema::Comparison& counter = *comparison.add_counters();
  counter.set_name(name);
  counter.set_unit(unit);
  set_values(*measured, simulated, counter);
}

// Compares each stall group's share of warp cycles on the GPU with its share of occupied SM cycles
// in the engine. Analytic fidelity has no SM states, and adds nothing.
void add_stalls(const NcuLaunch& launch, const gpu::KernelStats& stats,
                schema::ProfileComparison& comparison) {
  std::vector<std::pair<double, Cycles>> parts;
  double warps = 0;
  Cycles cycles;
  for (const StallGroup& group : stall_groups()) {
    auto& [stalled, spent] = parts.emplace_back();
    for (const std::string_view reason : group.reasons) {
      const std::string metric =
          fmt::format("smsp__average_warps_issue_stalled_{}_per_issue_active.ratio", reason);
      stalled += launch.value(metric).value_or(0);
    }
    for (const gpu::SmState state : group.states) spent += stats.sm_cycles[state];
    warps += stalled;
    cycles += spent;
  }
  if (warps <= 0 || cycles <= Cycles(0)) return;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    add_counter(stall_groups()[i].name, "share", parts[i].first / warps, parts[i].second / cycles,
                comparison);
  }
}

// The warp instructions that the engine's work stands for: its arithmetic, and 16 bytes a thread
// for each access that no copy engine makes. It counts no addressing, branches or barriers.
double warp_instructions(const gpu::Work& work, const gpu::TileProgram& program,
                         const Device& device) {
  const Sm& sm = device.sm;
  const double lanes = as_double(sm.warp_size);
  const Flops special = work.busy[gpu::Pipe::special] * sm.special_rate;
  double count = (work.vector_flops - special) / Flops(2 * lanes) + special / Flops(lanes);
  if (!program.bulk_copies) count += (work.received + work.written) / Bytes(16 * lanes);
  if (work.tensor_flops > Flops(0)) {
    // An instruction that reads shared memory covers a whole tile's width, and so hardly counts.
    const MatrixInstruction& matrix = device.tensor.instructions[program.matrix_instruction];
    if (!matrix.reads_shared)
      count += work.tensor_flops / Flops(product(2, matrix.m, matrix.n, matrix.k));
  }
  return count;
}

void add_counters(const NcuLaunch& launch, const DetailedCost& cost, const Device& device,
                  schema::ProfileComparison& comparison) {
  const gpu::TileProgram& program = cost.lowering->launches[cost.lowering->main];
  const Seconds time = cost.kernel.launch_times[cost.lowering->main];
  const Count per_sm = gpu::blocks_per_sm(program, device.sm);
  const Count threads = program.warps() * device.sm.warp_size;
  const gpu::Traffic& traffic = cost.kernel.main.traffic;
  const std::vector<kernel::Utilization> uses = kernel::utilization_of(cost.kernel, device);
  const auto busiest = [&](const auto& resources) {
    double most = 0;
    for (const kernel::Utilization& use : uses) {
      if (std::ranges::count(resources, use.resource) > 0) most = std::max(most, use.share);
    }
    return most;
  };
  const auto add = [&](const char* name, const char* unit, Reading measured, double simulated) {
    add_counter(name, unit, measured, simulated, comparison);
  };
  const auto peak_share = [&](std::string_view name, std::string_view unit) {
    return first_of(launch, {name, fmt::format("{}.avg.pct_of_peak_sustained_elapsed", unit)});
  };
  add("duration", "s", duration_of(launch), time.value());
  add("cycles", "count", cycles_of(launch), (time * cost.clock).value());
  add("blocks", "count",
      volume_of(launch.grid, first_of(launch, {"Grid Size", "launch__grid_size"})),
      as_double(program.blocks()));
  add("threads per block", "count",
      volume_of(launch.block, first_of(launch, {"Block Size", "launch__block_size"})),
      as_double(threads));
  add("waves", "count", first_of(launch, {"Waves Per SM", "launch__waves_per_multiprocessor"}),
      ratio(program.blocks(), per_sm * device.sm.count));
  add("theoretical occupancy", "share",
      first_of(launch, {"Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"}),
      ratio(per_sm * threads, device.sm.max_threads));
  add("compute utilisation", "share", peak_share("Compute (SM) Throughput", "sm__throughput"),
      busiest(gpu::pipe_names));
  add("L2 utilisation", "share", peak_share("L2 Cache Throughput", "lts__throughput"),
      busiest(std::array{"l2"}));
  const Reading dram = peak_share("DRAM Throughput", "gpu__dram_throughput");
  add("DRAM utilisation", "share", dram ? dram : peak_share("DRAM Throughput", "dram__throughput"),
      busiest(std::array{"dram"}));
  add("L2 hit rate", "share", first_of(launch, {"L2 Hit Rate", "lts__t_sector_hit_rate.pct"}),
      traffic.read.l2 > Bytes(0) ? std::max(0.0, 1 - traffic.read.beyond_l2 / traffic.read.l2) : 0);
  add("DRAM bytes", "B", dram_bytes_of(launch), traffic.dram().value());
  add("DRAM bytes read", "B", launch.value("dram__bytes_read.sum"), traffic.read.dram.value());
  add("DRAM bytes written", "B", launch.value("dram__bytes_write.sum"),
      traffic.written.dram.value());
  // The engine counts what the SMs ask for, and not the traffic between L2's own parts.
  const auto from_sms = [&](std::string_view part) {
    constexpr double sector_bytes = 32;
    const Reading sectors = launch.value(fmt::format("lts__t_sectors_srcunit_tex_{}.sum", part));
    return sectors ? Reading(*sectors * sector_bytes) : std::nullopt;
  };
  add("L2 bytes read", "B", from_sms("op_read"), traffic.read.l2.value());
  add("L2 bytes written", "B", from_sms("op_write"), traffic.written.l2.value());
  const auto add_pipe = [&](const char* name, std::string_view metric, gpu::Pipe pipe) {
    add(name, "share", launch.value(fmt::format("{}.avg.pct_of_peak_sustained_elapsed", metric)),
        busiest(std::array{gpu::pipe_names[static_cast<std::size_t>(pipe)]}));
  };
  add_pipe("tensor pipe", "sm__pipe_tensor_cycles_active", gpu::Pipe::tensor);
  add_pipe("vector pipe", "sm__pipe_fma_cycles_active", gpu::Pipe::vector);
  add_pipe("special function pipe", "sm__inst_executed_pipe_xu", gpu::Pipe::special);
  add_pipe("shared memory pipe", "l1tex__data_pipe_lsu_wavefronts_mem_shared", gpu::Pipe::shared);
  add("instructions issued", "count", launch.value("smsp__inst_issued.sum"),
      warp_instructions(cost.kernel.main.work, program, device));
  add_stalls(launch, cost.kernel.main, comparison);
}

void add_launch(const Simulator& simulator, const Profile& profile, const NcuLaunch& launch,
                const schema::Scenario& flags, schema::Validation& report) {
  if (!launch.error.empty()) throw InputError(launch.error);
  schema::Scenario scenario = launch.scenario;
  scenario.MergeFrom(flags);
  if ((!scenario.has_op() && !scenario.has_code()) || !scenario.has_device()) {
    throw InputError(
        profile.file,
        "a profile does not say what the kernel computes or on which device; give "
        "flags such as --device h100-sxm --op gemm --dtype fp8 --m 2048 --n 2048 --k 4096");
  }
  const std::optional<Hertz> clock = clock_of(launch);
  ResolvedScenario resolved = simulator.resolve(as_profiled(scenario, clock));
  const Machine& machine = resolved.description->machine;
  KernelCase kernel =
      read_kernel_case(resolved.scenario, *resolved.description, &simulator.toolchain());
  if (const StackBindings* bindings = resolved.machine_costs->bindings())
    apply_binding(*bindings, resolved.scenario, simulator.toolchain(), kernel);
  const DetailedCost cost =
      time_kernel(kernel, machine, resolved.fidelity, resolved.scenario.extrapolate()).detail;
  if (!cost.lowering) {
    throw InputError(profile.file,
                     "counters need a kernel on one GPU, at analytic or cycle fidelity");
  }

  schema::ProfileComparison& comparison = *report.add_profiles();
  comparison.set_place(fmt::format("{}:{}", profile.file, launch.line));
  comparison.set_launch_id(launch.id);
  comparison.set_kernel(launch.kernel);
  *comparison.mutable_scenario() = resolved.scenario;
  comparison.set_tiling(to_text(cost.lowering->tiling));
  comparison.set_clock_mhz(cost.clock / megahertz);
  add_counters(launch, cost, machine.device, comparison);

  const auto warn = [&](const std::string& warning) {
    if (std::ranges::count(report.warnings(), warning) == 0) report.add_warnings(warning);
  };
  if (!clock) warn(profile.file + " records no clock, so the device's own is used");
  const Reading sms =
      first_of(launch, {"# SMs", "launch__sm_count", "device__attribute_multiprocessor_count"});
  if (sms && *sms != as_double(machine.device.sm.count)) {
    warn(
        fmt::format("the profiled GPU has {0} SMs and {1} has {2}; choose another --device, or add "
                    "--set sm.count={0}",
                    *sms, machine.device.name, machine.device.sm.count));
  }
}

}  // namespace

void add_profile(const Simulator& simulator, const Profile& profile, const std::string& launch_id,
                 const schema::Scenario& scenario, schema::Validation& report) {
  if (!profile.describes_kernels() || !launch_id.empty()) {
    add_launch(simulator, profile, choose_launch(profile, launch_id, report), scenario, report);
    return;
  }
  for (const NcuLaunch& launch : profile.launches) {
    try {
      add_launch(simulator, profile, launch, scenario, report);
    } catch (const InputError& error) {
      add_failure(fmt::format("{}:{}", profile.file, launch.line), error.what(),
                  *report.mutable_failures());
    }
  }
}

}  // namespace rooftile
