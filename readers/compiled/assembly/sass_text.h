#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "readers/compiled/assembly/listing.h"

// NVIDIA's machine code, as nvdisasm prints it.
namespace rooftile::compiled::sass {

struct Instruction {
  std::string_view text;  // such as "LDS.128"
  std::string_view name;  // "LDS"
  int ptx_line = 0;
  std::optional<std::size_t> subroutine;  // the first instruction of the one that it calls

  // That each thread moves, if it is an access.
  [[nodiscard]] int bytes() const;
  // Nothing if the instruction is not known.
  [[nodiscard]] std::optional<Issue> issue() const;
};

// It points into the text.
struct Code {
  std::vector<Instruction> instructions;
  std::vector<std::vector<std::size_t>> successors;
};

Code parse_entry(std::string_view text, const std::string& entry);

}  // namespace rooftile::compiled::sass
