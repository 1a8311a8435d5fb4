#pragma once

#include <string>

#include "tests/support/files.h"

// A folder as rooftile-measure writes it, of an H100 with round figures and a 500 W limit.
namespace rooftile::testing {

inline const std::string card_slug = "nvidia-h100-80gb-hbm3";

inline std::string card_properties(const std::string& name = "NVIDIA H100 80GB HBM3",
                                   const std::string& device = card_slug) {
  return R"({"version": 1, "device": ")" + device + R"(", "name": ")" + name + R"(",
    "compute_capability": "9.0", "sm_count": 120, "clock_mhz": 2000, "memory_clock_mhz": 2500,
    "memory_bus_bits": 5120, "memory_bytes": 85899345920, "l2_bytes": 52428800,
    "shared_memory_per_sm_bytes": 233472, "registers_per_sm": 65536, "max_threads_per_sm": 2048,
    "power_limit_w": 500, "gpu_count": 1})";
}

inline std::string card_micro(const std::string& device = card_slug) {
  std::string table =
      "version,device,benchmark,dtype,instruction,footprint_bytes,sms,value,unit,clock_mhz\n";
  for (const char* row : {"idle_power,,,,,90,W,345",
                          "launch_graph,,,,,2.5,us,2000",
                          "shared_latency,,,,,31,cycles,2000",
                          "shared_bandwidth,,,,,126.5,B/cycle/SM,2000",
                          "special_rate,fp32,,,,15.9,op/cycle/SM,2000",
                          "memory_latency,,,3145728,,290,cycles,2000",
                          "memory_latency,,,6291456,,300,cycles,2000",
                          "memory_latency,,,12582912,,450,cycles,2000",
                          "memory_latency,,,52428800,,600,cycles,2000",
                          "memory_latency,,,2147483648,,400,cycles,1000",
                          "read_bandwidth,,,12582912,,6000,GB/s,2000",
                          "read_bandwidth,,,104857600,,3900,GB/s,2000",
                          "read_bandwidth,,,2147483648,,2880,GB/s,2000",
                          "sm_read_bandwidth,,,2147483648,1,51.2,GB/s,2000",
                          "sm_read_bandwidth,,,2147483648,120,2880,GB/s,2000",
                          "sm_read_bandwidth,,,12582912,1,100,GB/s,2000",
                          "copy_bandwidth,,,4294967296,,2700,GB/s,2000",
                          "tensor_rate,bf16,wgmma,,,3686.4,FLOP/cycle/SM,2000",
                          "tensor_rate,fp8,wgmma,,,7372.8,FLOP/cycle/SM,2000",
                          "tensor_rate,bf16,mma,,,2048,FLOP/cycle/SM,2000",
                          "tensor_latency,bf16,wgmma,,,140,cycles,2000",
                          "tensor_latency,bf16,mma,,,33,cycles,2000",
                          "host_to_device,,,268435456,,55,GB/s,2000"}) {
    table += "1," + device + "," + row + "\n";
  }
  return table;
}

inline void write_card(const ScratchFolder& folder, const std::string& subfolder = "results") {
  folder.write(subfolder + "/properties.json", card_properties());
  folder.write(subfolder + "/micro.csv", card_micro());
}

}  // namespace rooftile::testing
