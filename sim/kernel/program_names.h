#pragma once

#include <array>
#include <string_view>

namespace rooftile::kernel {

// In the orders of gpu::Opcode and gpu::Pieces.
inline constexpr std::array<std::string_view, 12> opcode_names = {
    "copy",    "load",   "store",  "mma",   "vector", "integer",
    "special", "shared", "scalar", "issue", "wait",   "arrive"};
inline constexpr std::array<std::string_view, 4> pieces_names = {"all", "last", "others",
                                                                 "merging"};

}  // namespace rooftile::kernel
