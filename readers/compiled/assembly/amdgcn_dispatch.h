#pragma once

#include "readers/compiled/assembly/amdgcn_units.h"

// What the runtime and the hardware give a kernel before its first instruction.
namespace rooftile::compiled::amdgcn {

// The entry's parameters, registers, stack and shared memory.
void read_metadata(const Kernel& kernel, Listing& listing);

// Sets the registers that the kernel descriptor asks for.
void start_wavefront(Builder& builder, const Kernel& kernel);

MemoryUse memory_use(const Kernel& kernel);

}  // namespace rooftile::compiled::amdgcn
