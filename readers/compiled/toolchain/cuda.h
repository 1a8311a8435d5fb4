#pragma once

#include <string>

#include "readers/compiled/toolchain/cache.h"
#include "readers/compiled/toolchain/request.h"

namespace rooftile::compiled {

// Runs nvcc on a .cu, and then ptxas and nvdisasm on that PTX, or on a .ptx. `source` is the file's
// text. The result has only the entry that the request names.
CompilationPointer compile_cuda(const KernelRequest& request, const std::string& source,
                                const std::string& target, CompilationCache& cache);

}  // namespace rooftile::compiled
