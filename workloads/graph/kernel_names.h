#pragma once

#include <string>
#include <string_view>

#include "sim/operators/definition.h"

// Guesses a kernel's family, bottleneck and dtype from its name.
namespace rooftile {

enum class LikelyBound { matrix_units, memory, links, host_link };

// A tile with a shorter side than this is for a product too thin to keep the matrix units busy.
inline constexpr int least_full_tile = 64;

struct KernelGuess {
  KernelFamily family = KernelFamily::other;
  LikelyBound bound = LikelyBound::memory;
  DType dtype = DType::bf16;  // of its matrix operands
  bool rearranges = false;    // it only prepares or converts another kernel's operands
  bool finishes = false;      // it adds up the parts that the kernel before it split a sum into
  bool runs_experts = false;
  // Attention over a paged cache that servers use for prompts and for decoding. Its `bound` is that
  // of the more usual one.
  bool serves_both = false;
  bool captured = false;  // a CUDA graph launched it, which only its trace can tell
  int tile = 0;           // the shorter side of a GEMM's tile, if the name has it
};

KernelGuess guess_kernel(std::string_view written);

// A kernel's name without "void", namespaces, template arguments and parameters.
std::string short_kernel_name(std::string_view written);

}  // namespace rooftile
