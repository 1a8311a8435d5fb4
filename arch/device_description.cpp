#include "arch/device_description.h"

#include <fmt/format.h>

#include <algorithm>

#include "arch/die_links.h"
#include "arch/silicon.h"
#include "base/schema/device.pb.h"
#include "base/text/quantity_text.h"

namespace rooftile {
namespace {

void check_mount(const schema::Hbm& hbm, const Provenance& from) {
  if (hbm.mount() == "board" && hbm.bits_per_stack() >= interposer_bits) {
    throw from.error({"hbm.mount", "hbm.bits_per_stack"},
                     fmt::format("a stack of {} bits is too wide for a board; use an interposer",
                                 hbm.bits_per_stack()));
  }
  if (hbm.mount() == "stacked" && hbm.footprint() <= 0)
    throw from.error({"hbm.mount", "hbm.footprint"},
                     "stacked memory needs hbm.footprint, the area of one stack");
}

void check_structure(const schema::Device& device, const Provenance& from) {
  const schema::Sm& sm = device.sm();
  const Count dies = device.dies().count();
  if (sm.count() % dies != 0) {
    throw from.error({"sm.count", "dies.count"},
                     fmt::format("{} SMs do not divide evenly among {} dies; use {} SMs",
                                 sm.count(), dies, round_up(sm.count(), dies)));
  }
  if (sm.max_threads() < sm.warp_size() * sm.partitions()) {
    throw from.error({"sm.max_threads", "sm.warp_size", "sm.partitions"},
                     fmt::format("an SM needs a warp for each partition, which is {} threads",
                                 sm.warp_size() * sm.partitions()));
  }
  if (device.rated_clock() > device.clock() * (1 + 1e-9)) {
    throw from.error({"rated_clock", "clock"}, "the rated clock cannot be above the top clock");
  }
  if (device.tensor().instructions().empty()) {
    throw from.error({"tensor.instructions"}, "needs at least one matrix instruction");
  }
  for (const schema::MatrixInstruction& each : device.tensor().instructions()) {
    if (each.m() % each.sms() == 0) continue;
    const std::string path = "tensor.instructions." + each.name();
    throw from.error({path + ".m", path + ".sms"},
                     fmt::format("{} rows do not divide between {} SMs", each.m(), each.sms()));
  }
  check_mount(device.hbm(), from);
  const double idle =
      device.power().idle() + device.hbm().stack_idle_power() * device.hbm().stacks();
  if (device.power().limit() <= idle) {
    throw from.error(
        {"power.limit", "power.idle", "hbm.stacks"},
        fmt::format("the power limit must be above the idle power of {}", to_text(Watts(idle))));
  }
}

Sm make_sm(const schema::Sm& sm) {
  return {.count = sm.count(),
          .warp_size = sm.warp_size(),
          .partitions = sm.partitions(),
          .max_threads = sm.max_threads(),
          .max_blocks = sm.max_blocks(),
          .max_cluster = sm.max_cluster(),
          .registers = Bytes(sm.registers()),
          .max_registers_per_thread = sm.max_registers_per_thread(),
          .shared_capacity = Bytes(sm.shared_memory().capacity()),
          .shared_bandwidth = BytesPerCycle(sm.shared_memory().bandwidth()),
          .shared_latency = Cycles(sm.shared_memory().latency()),
          .shared_energy = JoulesPerByte(sm.shared_memory().energy()),
          .shared_fill_port = sm.shared_memory().fill_port(),
          .vector_rate = FlopsPerCycle(sm.vector_rate()),
          .special_rate = FlopsPerCycle(sm.special_rate()),
          .vector_latency = Cycles(sm.vector_latency()),
          .barrier_latency = Cycles(sm.barrier_latency()),
          .load_store_rate = BytesPerCycle(sm.load_store_rate()),
          .copy = sm.copy() == "bulk"    ? CopyPath::bulk
                  : sm.copy() == "async" ? CopyPath::async
                                         : CopyPath::registers,
          .port_bandwidth = BytesPerCycle(sm.port_bandwidth()),
          .bytes_in_flight = Bytes(sm.bytes_in_flight()),
          .integer_share = sm.integer_share(),
          .issue_rate = sm.issue_rate(),
          .page = Bytes(sm.page()),
          .translation_interval = Cycles(sm.translation_interval()),
          .drift = sm.drift(),
          .bulk_copy_latency = Cycles(sm.bulk_copy_latency()),
          .bulk_copy_interval = Cycles(sm.bulk_copy_interval()),
          .dispatch_latency = Cycles(sm.dispatch_latency()),
          .tensor_memory = Bytes(sm.tensor_memory()),
          .l1_capacity = Bytes(sm.l1_capacity()),
          .shared_lends_to_l1 = sm.shared_memory().lends_to_l1()};
}

Tensor make_tensor(const schema::Tensor& tensor) {
  const schema::TensorFormats& f = tensor.formats();
  Tensor result{
      .rate = FlopsPerCycle(tensor.rate()),
      .speedups = {f.fp32(), f.tf32(), f.fp16(), f.bf16(), f.fp8(), f.int8(), f.fp6(), f.fp4()},
      .sparse_speedup = tensor.sparse_speedup(),
      .keeps_rated_clock = tensor.keeps_rated_clock()};
  for (const schema::MatrixInstruction& i : tensor.instructions()) {
    result.instructions.push_back({i.name(), i.m(), i.n(), i.k(), i.warps(),
                                   i.operands() == "shared", Cycles(i.latency()), i.efficiency(),
                                   i.sms()});
  }
  return result;
}

Cache make_cache(const schema::Cache& cache, Count dies) {
  return {.capacity = Bytes(cache.capacity() * cache.usable_share()),
          .bandwidth = BytesPerSecond(cache.bandwidth()),
          .latency = Seconds(cache.latency()),
          .slices = cache.slices(),
          .line = Bytes(cache.line()),
          .instances = cache.private_per_die() ? dies : 1,
          .energy = JoulesPerByte(cache.energy()),
          .dirty_share = cache.dirty_share(),
          .least_access = Bytes(cache.least_access()),
          .interleave = Bytes(cache.interleave()),
          .atomic_share = cache.atomic_share(),
          .merged_share = cache.merged_share(),
          .write_share = cache.write_share()};
}

// A shared L2 that spans several dies has a part on each.
Cache make_l2(const schema::Cache& l2, const schema::Dies& dies) {
  Cache cache = make_cache(l2, dies.count());
  if (cache.instances > 1) return cache;
  const bool spans_dies = dies.count() > 1 && dies.has_link_bandwidth();
  cache.parts = spans_dies ? dies.count() : l2.parts();
  cache.link_bandwidth =
      BytesPerSecond(spans_dies ? dies.link_bandwidth() * DieMesh(dies.count()).links_into_a_die()
                                : l2.link_bandwidth());
  return cache;
}

Hbm make_hbm(const schema::Hbm& hbm) {
  return {.bandwidth = BytesPerSecond(hbm.bandwidth()),
          .capacity = Bytes(hbm.capacity()),
          .channels = hbm.stacks() * hbm.channels_per_stack(),
          .latency = Seconds(hbm.latency()),
          .efficiency = hbm.efficiency(),
          .interleave = Bytes(hbm.interleave()),
          .turnaround = Seconds(hbm.turnaround()),
          .write_batch = Bytes(hbm.write_batch()),
          .energy = JoulesPerByte(hbm.energy()),
          .run_overhead = Bytes(hbm.run_overhead()),
          .tail_latency = Seconds(hbm.tail_latency()),
          .queue_latency = Seconds(hbm.queue_latency()),
          .on_die = hbm.mount() == "on_die"};
}

Power make_power(const schema::Power& power, const schema::Hbm& hbm) {
  return {.limit = Watts(power.limit()),
          .idle = Watts(power.idle() + hbm.stack_idle_power() * hbm.stacks()),
          .sm_active = Watts(power.sm_active()),
          .tensor_energy = JoulesPerFlop(power.tensor_energy()),
          .vector_energy = JoulesPerFlop(power.vector_energy()),
          .min_voltage = power.min_voltage(),
          .min_voltage_clock = power.min_voltage_clock(),
          .burst_headroom = power.burst_headroom(),
          .burst_duration = Seconds(power.burst_duration()),
          .constant_activity = power.constant_activity(),
          .reference_clock = Hertz(power.reference_clock())};
}

// Where each die has its own L2, everything that misses it crosses that die's link.
void limit_by_die_links(const schema::Dies& dies, Device& device) {
  if (device.l2.instances == 1 || dies.link_bandwidth() <= 0) return;
  const BytesPerSecond links(dies.link_bandwidth() * as_double(dies.count()));
  if (device.l3)
    device.l3->bandwidth = std::min(device.l3->bandwidth, links);
  else
    device.hbm.efficiency = std::min(device.hbm.efficiency, links / device.hbm.bandwidth);
}

Price make_price(const schema::Price& price) {
  return {Dollars(price.rental()) / hour, Dollars(price.purchase()), Dollars(price.host()),
          Dollars(price.electricity()) / (Watts(1000) * hour)};
}

}  // namespace

Device make_device(const schema::Device& device, const Provenance& provenance) {
  check_structure(device, provenance);
  const Count dies = device.dies().count();
  Device made = {
      .name = device.name(),
      .target = device.target(),
      .clock = Hertz(device.clock()),
      .rated_clock = Hertz(device.rated_clock()),
      .launch_latency = Seconds(device.launch_latency()),
      .dies = dies,
      .sm = make_sm(device.sm()),
      .tensor = make_tensor(device.tensor()),
      .l2 = make_l2(device.l2(), device.dies()),
      .l3 = device.has_l3() ? std::optional(make_cache(device.l3(), 1)) : std::nullopt,
      .hbm = make_hbm(device.hbm()),
      .fabric = {device.fabric().links(), BytesPerSecond(device.fabric().bandwidth()),
                 JoulesPerByte(device.fabric().energy()), device.fabric().peer_to_peer()},
      .power = make_power(device.power(), device.hbm()),
      .area = Area(device.dies().area()),
      .price = make_price(device.price())};
  limit_by_die_links(device.dies(), made);
  return made;
}

}  // namespace rooftile
