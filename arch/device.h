#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/core/dtype.h"
#include "base/core/units.h"

// A device as the simulator reads it. base/schema/device.proto says what each field means.
namespace rooftile {

enum class CopyPath { registers, async, bulk };

struct Sm {
  Count count = 0;
  Count warp_size = 0;
  Count partitions = 0;
  Count max_threads = 0;
  Count max_blocks = 0;
  Count max_cluster = 1;
  Bytes registers;
  Count max_registers_per_thread = 0;
  Bytes shared_capacity;
  BytesPerCycle shared_bandwidth;
  Cycles shared_latency;
  JoulesPerByte shared_energy;
  bool shared_fill_port = true;
  FlopsPerCycle vector_rate;
  FlopsPerCycle special_rate;
  Cycles vector_latency;
  Cycles barrier_latency;
  BytesPerCycle load_store_rate;
  CopyPath copy = CopyPath::async;
  BytesPerCycle port_bandwidth;
  Bytes bytes_in_flight;
  double integer_share = 1;
  double issue_rate = 1;
  Bytes page = 2 * mebibyte;
  Cycles translation_interval;
  double drift = 0;
  Cycles bulk_copy_latency;
  Cycles bulk_copy_interval;
  Cycles dispatch_latency;
  Bytes tensor_memory;
  Bytes l1_capacity;
  bool shared_lends_to_l1 = true;
};

struct MatrixInstruction {
  std::string name;
  Count m = 0;
  Count n = 0;
  Count k = 0;
  Count warps = 0;
  bool reads_shared = false;
  Cycles latency;
  double efficiency = 1;
  Count sms = 1;
};

// The operand formats of tensor cores.
enum class MathFormat { fp32, tf32, fp16, bf16, fp8, int8, fp6, fp4 };
inline constexpr std::size_t math_formats = 8;

std::string_view name_of(MathFormat format);
// The energy of a product in the format, as a multiple of a 16-bit one's.
double relative_energy(MathFormat format);

struct Tensor {
  FlopsPerCycle rate;
  std::array<double, math_formats> speedups{};  // multiples of `rate`; 0 if unsupported
  double sparse_speedup = 1;
  bool keeps_rated_clock = false;
  std::vector<MatrixInstruction> instructions;

  [[nodiscard]] double speedup(MathFormat format) const {
    return speedups[static_cast<std::size_t>(format)];
  }
};

struct Cache {
  Bytes capacity;  // the usable part
  BytesPerSecond bandwidth;
  Seconds latency;
  Count slices = 1;
  Bytes line;
  Count instances = 1;  // the number of dies if each has its own cache
  JoulesPerByte energy;
  double dirty_share = 0;
  Bytes least_access;
  Bytes interleave;
  double atomic_share = 1;
  double merged_share = 0;
  double write_share = 1;
  Count parts = 1;                // of one instance: its halves, or the dies that it spans
  BytesPerSecond link_bandwidth;  // into each part from the others; 0 for no limit

  // The share of a tile's lines whose home is in another part than the reader's.
  [[nodiscard]] double far_share() const { return 1 - ratio(1, parts); }
  [[nodiscard]] Seconds time_to_cross(Bytes bytes) const {
    return link_bandwidth > BytesPerSecond(0) ? bytes / (link_bandwidth * as_double(parts))
                                              : Seconds();
  }
};

struct Hbm {
  BytesPerSecond bandwidth;
  Bytes capacity;
  Count channels = 1;
  Seconds latency;
  double efficiency = 1;
  Bytes interleave;
  Seconds turnaround;
  Bytes write_batch;
  JoulesPerByte energy;
  Bytes run_overhead;
  Seconds tail_latency;
  Seconds queue_latency;
  bool on_die = false;  // SRAM, on a chip that has no DRAM
};

struct Fabric {
  Count links = 1;
  BytesPerSecond bandwidth;  // of all links, per direction
  JoulesPerByte energy;
  bool peer_to_peer = true;
};

struct Power {
  Watts limit;
  Watts idle;  // memory stacks included
  Watts sm_active;
  JoulesPerFlop tensor_energy;
  JoulesPerFlop vector_energy;
  double min_voltage = 1;
  double min_voltage_clock = 0.5;
  double burst_headroom = 0;
  Seconds burst_duration;
  double constant_activity = 1;
  Hertz reference_clock;  // 0 for the top clock
};

// A price that the description does not give is 0.
struct Price {
  DollarsPerSecond rental;
  Dollars purchase;
  Dollars host;
  DollarsPerJoule electricity;
};

struct Device {
  std::string name;
  std::string target;  // what code is compiled for; may be empty
  Hertz clock;
  Hertz rated_clock;
  Seconds launch_latency;
  Count dies = 1;
  Sm sm;
  Tensor tensor;
  Cache l2;
  std::optional<Cache> l3;
  Hbm hbm;
  Fabric fabric;
  Power power;
  Area area;
  Price price;

  // The format that `dtype` is multiplied in: its native one if the tensor cores support that, or
  // else a wider one.
  [[nodiscard]] MathFormat math_format(DType dtype) const;
  // One SM's math rate: the tensor cores', or the vector pipe's if they lack the format.
  [[nodiscard]] FlopsPerCycle math_rate(MathFormat format) const;
  [[nodiscard]] FlopsPerSecond peak(MathFormat format, Hertz at) const;
  [[nodiscard]] const Cache& last_cache() const { return l3 ? *l3 : l2; }
  // The cache capacity that stays warm between kernels. Per-die caches are flushed at the end of a
  // kernel for coherence, so this is the last-level cache's capacity if it is shared, and otherwise
  // 0.
  [[nodiscard]] Bytes lasting_cache() const;
};

}  // namespace rooftile
