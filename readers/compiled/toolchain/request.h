#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/core/units.h"

namespace rooftile::compiled {

// A launch of a user's kernel, as the flags of `kernel --code` give it. 0 or empty leaves a value
// to the code.
struct KernelRequest {
  std::filesystem::path file;
  std::string entry;
  std::vector<Count> grid;
  std::vector<std::string> arguments;  // NAME=VALUE; see argument.h

  // Triton only. Its other options, such as num_ctas, are arguments, as they are in Python.
  Count warps = 0;
  Count stages = 0;

  // CUDA and PTX only.
  std::vector<Count> block;
  std::vector<Count> cluster;
  Bytes dynamic_shared;
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;  // NAME or NAME=VALUE
  bool fast_math = false;
};

}  // namespace rooftile::compiled
