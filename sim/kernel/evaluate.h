#pragma once

#include "sim/gpu/engine.h"
#include "sim/gpu/power.h"
#include "sim/kernel/fidelity.h"
#include "sim/kernel/lowering.h"
#include "sim/kernel/throttling.h"

namespace rooftile::kernel {

struct Conditions {
  Fidelity fidelity = Fidelity::cycle;  // analytic or cycle
  gpu::Load load = gpu::Load::sustained;
  gpu::EngineOptions engine;
  bool constant_weights = false;
  Seconds pause;  // between calls
};

struct Utilization {
  std::string_view resource;
  double share = 0;
};

struct KernelResult {
  Seconds time;  // with each launch's latency and the library's overhead, but no gaps between them
  Hertz clock;
  Joules energy;
  Throttling throttling;
  Bytes dram_bytes;
  std::vector<Seconds> launch_times;  // of running, for each launch
  gpu::KernelStats main;              // the analytic model fills in only its LaunchStats
  Hertz main_clock;                   // at which `main` was counted
};

// Times the launches at the clock that the power limit allows them.
KernelResult evaluate(const Lowering& lowering, const Device& device, const Conditions& conditions);

// How busy each pipe and level of memory was during the main launch.
std::vector<Utilization> utilization_of(const KernelResult& result, const Device& device);

// The busiest resource; "launch" or "latency" where none is busy for half of the time.
std::string_view limit_of(const KernelResult& result, const Device& device);

}  // namespace rooftile::kernel
