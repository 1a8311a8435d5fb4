#include "arch/floorplan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "arch/die_links.h"
#include "arch/technology.h"

// Each part is an amount of hardware times a rate that is fitted to known dies. The shares within a
// part are our estimates, since published areas cannot tell them apart.
namespace rooftile {
namespace {

double mebibytes(double bytes) { return Bytes(bytes) / mebibyte; }

// About 1 for an SM of four partitions and 64 warps.
double control_units(const schema::Sm& sm) {
  const double issued = as_double(sm.partitions()) * sm.issue_rate();
  const double schedulers = 0.25 * issued / 4;
  const double operand_buses = 0.1 * issued * as_double(sm.warp_size()) / 128;
  const double warp_slots = 0.2 * ratio(sm.max_threads(), sm.warp_size()) / 64;
  const double block_slots = 0.05 * as_double(sm.max_blocks()) / 32;
  const double multicast = 0.02 * std::log2(as_double(sm.max_cluster()));
  const double copier = sm.copy() == "bulk" ? 0.08 : sm.copy() == "async" ? 0.03 : 0;
  return 0.3 + schedulers + operand_buses + warp_slots + block_slots + multicast + copier;
}

// In 256 FLOP a cycle. A special function takes four times a FLOP's area.
double vector_units(const schema::Sm& sm) {
  return (sm.vector_rate() * (0.75 + 0.25 * sm.integer_share()) + 4 * sm.special_rate()) / 320;
}

// In 4096 16-bit FLOP a cycle. The formats share one array of multipliers, so the one that needs
// most of it sets its size, and a peak costs the same however it is written. Each format also has
// its own decoding and alignment.
double tensor_units(const schema::Tensor& tensor) {
  constexpr double own_share = 0.05;
  const schema::TensorFormats& f = tensor.formats();
  // For the two narrowest, the most that a known chip gets from its array: MI355X's and B300's.
  const std::array needs = {4 * f.fp32(), 2 * f.tf32(), f.fp16(),    f.bf16(),
                            f.fp8() / 2,  f.int8() / 2, f.fp6() / 4, f.fp4() / 6};
  double array = *std::ranges::max_element(needs);
  for (const double need : needs) array += own_share * need;
  // An instruction that reads shared memory has a sequencer and operand buffers.
  for (const schema::MatrixInstruction& each : tensor.instructions())
    array *= each.operands() == "shared" ? 1.04 : 1.01;
  // Units that need not reach the top clock are built of smaller cells.
  if (tensor.keeps_rated_clock()) array *= 0.98;
  return array * tensor.rate() / 4096;
}

double sm_mebibytes(const schema::Sm& sm) {
  const double tags = sm.shared_memory().lends_to_l1() ? 1.03 : 1;
  // A request in flight needs an entry that tracks it. Its data lands in the other memories.
  return mebibytes(sm.registers() + sm.shared_memory().capacity() * tags + sm.tensor_memory() +
                   sm.l1_capacity() + 0.1 * sm.bytes_in_flight());
}

// In 128 B a cycle. The port runs both ways.
double sm_paths(const schema::Sm& sm) {
  const double ports = sm.shared_memory().fill_port() ? 3 : 2;
  return (sm.shared_memory().bandwidth() + sm.load_store_rate() + ports * sm.port_bandwidth()) /
         128;
}

double cache_area(const schema::Cache& cache, double spare, const schema::AreaRates& rates,
                  const schema::Process& process) {
  // A slice's pipeline, and the directory that keeps private caches coherent, in MiB of cache.
  const double slices = 0.05 * as_double(cache.slices());
  const double directory = cache.private_per_die() ? 1.03 : 1;
  // The links between its parts are short, and need no crossbar.
  const double link = cache.link_bandwidth() > 0 ? cache.link_bandwidth() : cache.bandwidth();
  const double links = 0.25 * as_double(cache.parts() - 1) * link;
  return rates.cache() * (mebibytes(cache.capacity() + spare) * directory + slices) *
             process.sram() +
         rates.network() * (cache.bandwidth() + links) / 1e12 * process.logic();
}

}  // namespace

const schema::AreaRates& shipped_area_rates() { return technology().area(); }

Floorplan floorplan_of(const schema::Device& device, const schema::AreaRates& rates) {
  const schema::Dies& dies = device.dies();
  const schema::Premium& premium = dies.premium();
  const schema::Sm& sm = device.sm();
  const schema::Hbm& hbm = device.hbm();
  const schema::Process& top = process_named(dies.process());
  const schema::Process& below = outer_process(dies);

  Floorplan plan;
  const auto add = [&](Area& die, std::string_view name, double square_millimetres) {
    if (square_millimetres <= 0) return;
    plan.parts.push_back({name, Area(square_millimetres)});
    die += plan.parts.back().area;
  };
  const double built = as_double(sm.count() + dies.spare_sms());
  const double logic = built * top.logic();
  add(plan.sms, "SM control", logic * rates.sm() * control_units(sm) * premium.sm_control());
  add(plan.sms, "vector units", logic * rates.vector() * vector_units(sm) * premium.vector_units());
  add(plan.sms, "tensor cores",
      logic * rates.tensor() * tensor_units(device.tensor()) * premium.tensor_cores());
  add(plan.sms, "SM memory",
      built * top.sram() * rates.sm_memory() * sm_mebibytes(sm) * premium.sm_memory());
  add(plan.sms, "SM data paths", logic * rates.sm_paths() * sm_paths(sm) * premium.sm_memory());
  plan.compute = plan.sms;
  add(plan.compute, "L2", cache_area(device.l2(), dies.spare_l2(), rates, top) * premium.l2());
  add(plan.compute, "links between dies",
      rates.die_links() * die_link_ends(device).value() / 1e12 * premium.die_links());
  const bool on_die = hbm.mount() == "on_die";
  if (on_die) {
    // Plain arrays have no tags, and are about twice as dense as a cache.
    add(plan.repaired, "main memory", rates.cache() / 2 * mebibytes(hbm.capacity()) * top.sram());
    plan.compute += plan.repaired;
  }

  Area& outer = dies.base_count() > 0 ? plan.base : plan.compute;
  if (device.has_l3()) add(outer, "L3", cache_area(device.l3(), 0, rates, below) * premium.l3());
  // Memory in the dies lies beside what reads it, so its wires are short.
  const double wires = rates.network() * hbm.bandwidth() / 1e12 * below.logic() / (on_die ? 4 : 1);
  add(outer, "memory interfaces",
      (rates.interface() * hbm.interface_area() * as_double(hbm.stacks() + dies.spare_stacks()) +
       wires) *
          premium.memory_interfaces());
  const double peer_logic = device.fabric().peer_to_peer() ? 1.03 : 1;
  add(outer, "links",
      rates.links() * device.fabric().bandwidth() / 1e11 * peer_logic * premium.links());
  // Each further die has its own clocks, test logic and seal ring.
  const double copies = 1 + 0.05 * as_double(dies.count() + dies.base_count() - 1);
  add(outer, "fixed functions", rates.fixed() * copies * below.logic() * premium.fixed_functions());
  if (dies.base_count() > 0)
    add(plan.base, "under the compute dies", rates.underlay() * plan.compute.value());
  return plan;
}

}  // namespace rooftile
