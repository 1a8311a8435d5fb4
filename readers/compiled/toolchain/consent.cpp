#include "readers/compiled/toolchain/consent.h"

#include <algorithm>
#include <functional>

#include "base/core/error.h"
#include "base/files/file.h"

namespace rooftile::compiled {

void Consent::require(const std::filesystem::path& file) const {
  if (covers_all || std::ranges::any_of(named, std::bind_front(is_same_file, file))) return;
  throw InputError(file,
                   "is code that a file names, and compiling it can do whatever you can. If you "
                   "trust it, add --run-code, or run_code=True in Python");
}

}  // namespace rooftile::compiled
