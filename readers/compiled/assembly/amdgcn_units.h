#pragma once

#include "readers/compiled/assembly/amdgcn_builder.h"

// The instructions of each of a compute unit's parts. A function that returns false does not know
// the instruction. One that knows it, but not with these operands, throws InputError.
namespace rooftile::compiled::amdgcn {

// `at` is among the kernel's instructions, whose neighbours say what an unknown mask stands for.
bool translate_scalar(Builder& builder, const Kernel& kernel, std::size_t at);
bool translate_vector(Builder& builder, const Instruction& instruction);
bool translate_matrix(Builder& builder, const Instruction& instruction, std::string_view target);
// The vector and LDS instructions that move values between lanes.
bool translate_exchange(Builder& builder, const Instruction& instruction);

struct Neighbour {
  Value value;
  Value lanes;  // that write a result
};

// The first source of an instruction in the DPP encoding, which comes from another lane.
Neighbour read_neighbour(Builder& builder, const Instruction& instruction, Value source);

// What the accesses of a whole kernel have in common.
struct MemoryUse {
  int scratch_buffer = -1;  // the first register of the descriptor through which gfx90a spills
  bool copies = false;      // some load goes straight to the LDS
};

bool loads_to_lds(const Instruction& instruction);
// Also the waits for memory, and the instructions that control caches.
bool translate_memory(Builder& builder, const Instruction& instruction, const MemoryUse& use);

}  // namespace rooftile::compiled::amdgcn
