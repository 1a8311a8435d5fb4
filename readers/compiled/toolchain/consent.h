#pragma once

#include <filesystem>
#include <vector>

namespace rooftile::compiled {

// The code that the user has agreed to have compiled, which by default is none. A .py runs as a
// program, and a .cu or a .ptx can make any file's lines appear in a report. So this is made from
// the user's own arguments, and never from what a file says.
struct Consent {
  bool covers_all = false;                   // --run-code
  std::vector<std::filesystem::path> named;  // by --code

  bool operator==(const Consent&) const = default;

  // Throws unless it covers the file.
  void require(const std::filesystem::path& file) const;
};

}  // namespace rooftile::compiled
