#pragma once

#include <fmt/format.h>

#include <cstring>

#include "arch/machine_description.h"
#include "readers/compiled/read_kernel.h"
#include "tests/support/fixed.h"

// Kernels in hand-written PTX, which need no compiler.
namespace rooftile::compiled::written {

inline const Device& device() {
  static const Device fixed = describe_machine({.device = testing::fixed_gpu}).machine.device;
  return fixed;
}

// The body starts on line 1 of k.cu, with each of its lines there. It has the arrays %a, %b and %c,
// the number %n, %t and %x for the thread's and the block's index, and the registers %r0 to %r99.
inline std::string module_of(const std::string& body) {
  std::string text = R"(.version 8.7
.target sm_90a
.extern .shared .align 128 .b8 tile[];
.visible .entry k(.param .u64 pa, .param .u64 pb, .param .u64 pc, .param .u32 pn) {
.reg .b64 %a, %b, %c, %n, %t, %x, %r<100>; .reg .pred %p<9>;
ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb]; ld.param.u64 %c, [pc]; ld.param.u32 %n, [pn];
mov.u32 %t, %tid.x; mov.u32 %x, %ctaid.x;
)";
  int number = 0;
  for (std::size_t start = 0; start < body.size();) {
    const std::size_t end = std::min(body.find('\n', start), body.size());
    text += fmt::format(".loc 1 {} 0\n{}\n", ++number, body.substr(start, end - start));
    start = end + 1;
  }
  return text + "ret;\n}\n.file 1 \"k.cu\"\n";
}

inline Parameter parameter(Word value) {
  Parameter own{std::vector<std::uint8_t>(sizeof value)};
  std::memcpy(own.bytes.data(), &value, sizeof value);
  return own;
}

// Of 4-byte reals, 16 GiB each.
inline Launch launch_of(Count blocks, Count threads, Word n = 0) {
  Launch launch{.grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
  for (const char* name : {"a", "b", "c"}) {
    launch.parameters.push_back(parameter(address_of_array(launch.arrays.size())));
    launch.arrays.push_back({name, 16 * gibibyte, 4});
  }
  launch.parameters.push_back(parameter(n));
  return launch;
}

inline KernelProgram read(const std::string& body, const Launch& launch) {
  return read_kernel({.file = "k.cu", .entry = "k", .assembly = module_of(body), .registers = 32},
                     launch, device());
}

}  // namespace rooftile::compiled::written
