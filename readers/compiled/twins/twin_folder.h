#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/core/memo.h"
#include "readers/compiled/read_kernel.h"
#include "readers/compiled/twins/twin_file.h"

namespace rooftile::compiled {

struct TwinLaunch {
  std::string name;    // the kernel's, as its author wrote it
  std::string target;  // that it was compiled for
  std::shared_ptr<const Binary> binary;
  Launch launch;
};

// One call of an operator, as a GPU ran it.
struct Twin {
  std::vector<TwinLaunch> launches;
  std::size_t main = 0;
};

// The twins in a folder of measurements. It runs no code of the folder's, so it needs no consent.
// Safe to call from several threads.
class TwinFolder {
 public:
  // Throws if the folder has no file of twins.
  explicit TwinFolder(std::filesystem::path folder);

  // Changes whenever its files do.
  static std::string state_of(const std::filesystem::path& folder);

  // PTX that was saved without its machine code goes through ptxas, and is refused without that.
  [[nodiscard]] Twin load(const std::string& name) const;

 private:
  [[nodiscard]] std::pair<schema::TwinRecord, std::string> record_and_place(
      const std::string& name) const;
  [[nodiscard]] std::shared_ptr<const schema::SavedCode> code_of(const std::string& name) const;
  [[nodiscard]] Binary binary_of(const schema::SavedLaunch& launch) const;

  std::filesystem::path folder_;
  std::vector<TwinFile> files_;
  mutable Memo<std::string, schema::SavedCode> modules_{16};
  mutable Memo<std::pair<std::string, std::string>, Binary> binaries_{32};
};

}  // namespace rooftile::compiled
