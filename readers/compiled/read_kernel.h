#pragma once

#include <string>
#include <vector>

#include "readers/compiled/launch.h"
#include "sim/kernel/lowering.h"

// Turns what a compiler made of a user's kernel into a tile program.
namespace rooftile::compiled {

enum class Isa { ptx, amdgcn };

// One entry, as a compiler left it.
struct Binary {
  std::string file;   // the user's, for messages
  std::string entry;  // as the assembly names it
  Isa isa = Isa::ptx;
  std::string assembly;  // the whole module
  // Of PTX, what `nvdisasm -c -gp` prints for a cubin that has line information. Without it, the
  // PTX's own instructions are counted and spills cost nothing, which a warning says.
  std::string machine_code;
  Count registers = 0;  // of each thread, from ptxas; AMD's assembly states its own
  Bytes stack;          // likewise, its local memory
};

struct SourceLine {
  std::string file;
  int line = 0;

  auto operator<=>(const SourceLine&) const = default;
};

// The part of one instruction of the tile program that a line of source is responsible for.
struct LineShare {
  SourceLine source;
  double share = 0;
};

struct KernelProgram {
  gpu::TileProgram program;
  Count registers = 0;  // of each thread
  Bytes stack;          // likewise
  // For each group, and each of its instructions from prologue to epilogue.
  std::vector<std::vector<std::vector<LineShare>>> origins;
  std::vector<std::string> warnings;
};

// Refuses, by source line, an unknown instruction and an address or a bound that depends on values
// which the launch does not give.
KernelProgram read_kernel(const Binary& binary, const Launch& launch, const Device& device);

struct LineTime {
  SourceLine source;
  double share = 0;    // of the launch's time
  std::string reason;  // what most of that went on, such as "tensor" or "memory wait"
};

// Runs the engine, and gives the lines in order of file and line. Their shares sum to 1.
std::vector<LineTime> time_by_line(const KernelProgram& kernel, const Device& device, Hertz clock);

}  // namespace rooftile::compiled
