#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "readers/compiled/read_kernel.h"
#include "readers/compiled/toolchain/consent.h"
#include "readers/compiled/toolchain/request.h"

// From a user's file and arguments to what read_kernel takes.
namespace rooftile::compiled {

class CompilationCache;

struct PreparedKernel {
  Binary binary;
  Launch launch;     // cold; the caller sets `warm`, or each array's `resident`
  std::string name;  // the entry's, as its author wrote it
  // Those that Triton compiled it with.
  Count warps = 0;
  Count stages = 0;
  // The user's own files that it was made from, with the included and imported ones.
  std::vector<std::filesystem::path> inputs;
  // The text of sources that are no files, such as a notebook's cells.
  std::map<std::string, std::string> sources;
  std::vector<std::string> warnings;
};

// Refuses a device without a well-formed target.
void check_target(const Device& device);

[[nodiscard]] bool is_triton(const std::filesystem::path& file);

// Compiles for a device's target, and lays out the launch. Compilations are kept in memory and on
// disk, so a request that differs from an earlier one only in what the compiler does not specialise
// on starts no program. Safe to call from several threads.
class Toolchain {
 public:
  // The cache is in its usual folder, unless one is given. An empty path keeps it in memory.
  explicit Toolchain(Consent consent = {});
  Toolchain(Consent consent, const std::filesystem::path& cache_folder);
  ~Toolchain();

  // Refuses code without consent, before it reads anything.
  [[nodiscard]] PreparedKernel prepare(const KernelRequest& request, const Device& device) const;

  [[nodiscard]] const Consent& consent() const { return consent_; }

 private:
  Consent consent_;
  std::unique_ptr<CompilationCache> cache_;
};

}  // namespace rooftile::compiled
