#include "sim/kernel/limit.h"

#include <array>

#include "sim/gpu/times.h"

namespace rooftile::kernel {
namespace {

constexpr double more = 1.25;

struct Resource {
  Limit limit;
  void (*improve)(Device&);
};

constexpr auto resources = std::to_array<Resource>({
    {{"tensor", "tensor.rate"}, [](Device& d) { d.tensor.rate *= more; }},
    {{"vector", "sm.vector_rate"}, [](Device& d) { d.sm.vector_rate *= more; }},
    {{"special function", "sm.special_rate"}, [](Device& d) { d.sm.special_rate *= more; }},
    {{"shared memory", "sm.shared_memory.bandwidth"},
     [](Device& d) { d.sm.shared_bandwidth *= more; }},
    {{"load/store", "sm.load_store_rate"}, [](Device& d) { d.sm.load_store_rate *= more; }},
    {{"dram", "hbm.bandwidth"}, [](Device& d) { d.hbm.bandwidth *= more; }},
    {{"l2", "l2.bandwidth"}, [](Device& d) { d.l2.bandwidth *= more; }},
    {{"l2 capacity", "l2.capacity"}, [](Device& d) { d.l2.capacity *= more; }},
    {{"l3", "l3.bandwidth"},
     [](Device& d) {
       if (d.l3) d.l3->bandwidth *= more;
     }},
    {{"sm port", "sm.port_bandwidth"}, [](Device& d) { d.sm.port_bandwidth *= more; }},
    {{"bytes in flight", "sm.bytes_in_flight"}, [](Device& d) { d.sm.bytes_in_flight *= more; }},
    {{"latency", "l2.latency"}, [](Device& d) { d.l2.latency *= 1 / more; }},
    {{"latency", "hbm.latency"}, [](Device& d) { d.hbm.latency *= 1 / more; }},
    {{"copy engine", "sm.bulk_copy_latency"},
     [](Device& d) { d.sm.bulk_copy_latency *= 1 / more; }},
    {{"block dispatch", "sm.dispatch_latency"},
     [](Device& d) { d.sm.dispatch_latency *= 1 / more; }},
    {{"launch", "launch_latency"}, [](Device& d) { d.launch_latency *= 1 / more; }},
    {{"power", "power.limit"}, [](Device& d) { d.power.limit *= more; }},
});

}  // namespace

Limit limit_that_pays(const Lowering& lowering, const Device& device, Conditions conditions) {
  conditions.fidelity = Fidelity::analytic;
  Limit best;
  Seconds least = gpu::never / device.clock;
  for (const Resource& resource : resources) {
    Device better = device;
    resource.improve(better);
    const Seconds time = evaluate(lowering, better, conditions).time;
    if (time >= least) continue;
    least = time;
    best = resource.limit;
  }
  return best;
}

double fitted_wait_share(const Lowering& lowering, const Device& device, Conditions conditions) {
  conditions.fidelity = Fidelity::analytic;
  Lowering bare = lowering;
  bare.overhead = {};
  for (gpu::TileProgram& launch : bare.launches) {
    for (gpu::WarpGroup& group : launch.groups) {
      for (auto* section : {&group.prologue, &group.loop, &group.epilogue}) {
        for (gpu::Instruction& instruction : *section) {
          if (instruction.fitted) instruction.cycles = {};
        }
      }
    }
  }
  return std::max(0.0, 1 - evaluate(bare, device, conditions).time /
                               evaluate(lowering, device, conditions).time);
}

}  // namespace rooftile::kernel
