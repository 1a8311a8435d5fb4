#pragma once

#include <filesystem>

#include "readers/traces/trace.h"

namespace rooftile {

// Reads a trace of the PyTorch profiler, Nsight Systems, rocprofv3 or Chakra, or an operator graph,
// gzipped or not, and detects which from the content. `path` may also be a folder with a trace for
// each rank, or the PREFIX of files PREFIX.RANK.et.
Trace read_trace(const std::filesystem::path& path);

// Whether a file begins as a profiler's trace does.
bool is_profiler_trace(const std::filesystem::path& file);

}  // namespace rooftile
