#include "sim/cost/operator_cost.h"

#include <fmt/format.h>
#include "base/core/error.h"
#include "base/core/interrupt.h"
#include "sim/network/collective.h"
#include "sim/operators/roofline.h"

namespace rooftile {
namespace {

// Far beyond any memory, and still short of where counts of tiles would overflow.
constexpr Bytes largest_footprint{1e18};

Seconds dram_time(Bytes bytes, const Device& device) {
  return bytes / (device.hbm.bandwidth * device.hbm.efficiency);
}

Cost collective_cost(const Collective& op, const Machine& machine, Fidelity fidelity) {
  const CollectiveTime bound = collective_bound(op, machine);
  CollectiveTime taken = fidelity == Fidelity::roofline   ? bound
                         : fidelity == Fidelity::analytic ? estimate_collective(op, machine)
                                                          : simulate_collective(op, machine);
  const Device& device = machine.device;
  // What is sent was read from memory, and as much arrives to be written there.
  const Bytes dram_bytes = 2 * taken.sent;
  if (const Seconds moving = dram_time(dram_bytes, device);
      fidelity != Fidelity::roofline && moving > taken.time) {
    taken.time = moving;
    taken.limit = "dram";
  }
  const gpu::SwitchingEnergy switching{
      .core = dram_bytes * device.l2.energy,
      .memory = taken.sent * device.fabric.energy + dram_bytes * device.hbm.energy};
  return {.time = taken.time,
          .roofline = bound.time,
          .energy = std::min(gpu::total_energy(device, switching, device.clock, taken.time),
                             device.power.limit * taken.time),
          .dram_bytes = dram_bytes,
          .limit = taken.limit,
          .busy = {.dram = dram_time(dram_bytes, device),
                   .scale_up = taken.scale_up_busy,
                   .network = taken.network_busy,
                   .host_link = op.kind == CollectiveKind::host_copy ? bound.time : Seconds()}};
}

Flops flops_of(const kernel::Roofline& bound) {
  const gpu::Work& work = bound.least.work;
  return work.tensor_flops > Flops(0) ? work.tensor_flops : work.vector_flops;
}

Cost bound_cost(const kernel::Roofline& bound, const Device& device) {
  const Joules energy = gpu::total_energy(
      device, gpu::switching_energy(device, bound.format, bound.least), device.clock, bound.time);
  // The bound ignores the power limit, but no card draws more than it.
  return {.time = bound.time,
          .roofline = bound.time,
          .energy = std::min(energy, device.power.limit * bound.time),
          .dram_bytes = bound.least.traffic.dram(),
          .limit = bound.limit,
          .flops = flops_of(bound)};
}

DetailedCost launched_cost(kernel::Lowering lowering, const kernel::Roofline& bound,
                           const Device& device, const kernel::Conditions& conditions) {
  DetailedCost detail{.lowering = std::move(lowering)};
  detail.kernel = kernel::evaluate(*detail.lowering, device, conditions);
  detail.clock = detail.kernel.clock;
  detail.cost = {.time = detail.kernel.time,
                 .roofline = bound.time,
                 .energy = detail.kernel.energy,
                 .dram_bytes = detail.kernel.dram_bytes,
                 .launches = static_cast<int>(detail.lowering->launches.size()),
                 .limit = kernel::limit_of(detail.kernel, device),
                 .busy = {dram_time(detail.kernel.dram_bytes, device)},
                 .flops = flops_of(bound),
                 .throttling = detail.kernel.throttling};
  for (std::size_t launch = 0; launch < detail.lowering->launches.size(); ++launch) {
    const double filled = ratio(detail.lowering->launches[launch].blocks(), device.sm.count);
    detail.cost.busy.sms += detail.kernel.launch_times[launch] * std::min(1.0, filled);
  }
  return detail;
}

}  // namespace

DetailedCost cost_of(const Operator& op, const Residency& residency, const Machine& machine,
                     const kernel::Conditions& conditions, const kernel::Tiling& wanted) {
  poll_interrupt();
  const Device& device = machine.device;
  if (const auto* collective = std::get_if<Collective>(&op)) {
    return {collective_cost(*collective, machine, conditions.fidelity), device.clock};
  }
  if (const Bytes size = footprint_of(op).total(); size > largest_footprint) {
    throw InputError(fmt::format("the operator's tensors take {:.3g} bytes, and the limit is {:g}",
                                 size.value(), largest_footprint.value()));
  }
  const kernel::Roofline bound = kernel::roofline_of(op, device, residency);
  if (conditions.fidelity == Fidelity::roofline) return {bound_cost(bound, device), device.clock};

  kernel::Lowering lowering = lower(op, {device, machine.stack.kernels, residency, wanted});
  lowering.wanted_products = bound.least.work.tensor_flops;
  return launched_cost(std::move(lowering), bound, device, conditions);
}

DetailedCost cost_of(const Operator& op, const Residency& residency, kernel::Lowering lowering,
                     const Device& device, const kernel::Conditions& conditions) {
  poll_interrupt();
  const kernel::Roofline bound = kernel::roofline_of(op, device, residency);
  const Cost least = bound_cost(bound, device);
  if (conditions.fidelity == Fidelity::roofline) return {least, device.clock};
  lowering.wanted_products = bound.least.work.tensor_flops;
  DetailedCost detail = launched_cost(std::move(lowering), bound, device, conditions);
  if (const Seconds lack = least.time - detail.cost.time; lack > Seconds(0)) {
    detail.kernel.launch_times[detail.lowering->main] += lack;
    detail.kernel.time = detail.cost.time = least.time;
    detail.cost.energy = std::max(detail.cost.energy, least.energy);
    detail.cost.limit = least.limit;
    detail.cost.throttling = {};
  }
  return detail;
}

Cost cost_with(const OwnKernels* own, const Operator& op, const Residency& residency,
               const Machine& machine, const kernel::Conditions& conditions) {
  const bool is_bound = own != nullptr && conditions.fidelity != Fidelity::roofline;
  if (const kernel::Lowering* lowering = is_bound ? own->find(op, residency) : nullptr)
    return cost_of(op, residency, *lowering, machine.device, conditions).cost;
  return cost_of(op, residency, machine, conditions).cost;
}

DetailedCost cost_of(kernel::Lowering lowering, const Device& device,
                     const kernel::Conditions& conditions) {
  const kernel::Roofline bound = kernel::roofline_of(lowering.launches, device);
  // Only the engine detects a deadlock, so the launches run on it at every fidelity.
  if (conditions.fidelity != Fidelity::cycle) {
    for (const gpu::TileProgram& launch : lowering.launches)
      gpu::simulate(launch, device, device.clock);
  }
  if (conditions.fidelity == Fidelity::roofline) return {bound_cost(bound, device), device.clock};
  return launched_cost(std::move(lowering), bound, device, conditions);
}

}  // namespace rooftile
