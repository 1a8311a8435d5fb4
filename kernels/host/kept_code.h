// The PTX and the cubins that nvcc kept when it built the reference kernels.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>

namespace rooftile::measure {

/// One source file, compiled for one target.
struct Module {
  std::string name;    // from its text, so other code has another name
  std::string target;  // such as sm_90a
  std::string assembly_file;
  std::string binary_file;  // empty if the GPU did not run one that was kept
};

struct CompiledKernel {
  Module module;
  std::string entry;  // as the PTX names it
  std::string name;   // such as GemmKernel<0>
};

class KeptCode {
 public:
  KeptCode() = default;
  /// A folder that is missing holds no code.
  explicit KeptCode(const std::string& folder);

  [[nodiscard]] bool empty() const { return kernels_.empty(); }

  /// `architecture` is that of the PTX, such as 90.
  [[nodiscard]] std::optional<CompiledKernel> find(const std::type_info& kernel,
                                                   int architecture) const;

 private:
  void add_module(const std::string& file);

  std::map<std::pair<std::string, int>, CompiledKernel> kernels_;  // by type and architecture
};

}  // namespace rooftile::measure
