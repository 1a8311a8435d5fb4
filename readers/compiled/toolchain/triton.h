#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "arch/device.h"
#include "base/documents/json.h"
#include "readers/compiled/toolchain/argument.h"
#include "readers/compiled/toolchain/cache.h"
#include "readers/compiled/toolchain/request.h"

namespace rooftile::compiled {

// The Python package compiles a function object itself, and hands the answer over in such a file.
inline constexpr std::string_view handed_over_extension = ".triton";

// Has the python3 on the PATH run app/python/rooftile/_triton.py on the user's file, whose text is
// `source`. The result has one entry.
CompilationPointer compile_triton(const KernelRequest& request, const std::string& source,
                                  const std::vector<Argument>& arguments, const Device& device,
                                  CompilationCache& cache);

// Parts of what that script is told.
Json triton_gpu_json(const Device& device);
Json triton_argument_json(const Argument& argument);

// Reads that script's JSON. Throws the error that it reports, if any.
schema::Compilation parse_triton_answer(const std::string& json, const std::string& file);

}  // namespace rooftile::compiled
