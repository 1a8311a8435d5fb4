#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/core/units.h"

// Runs the compilers.
namespace rooftile::compiled {

// For each run of a compiler, or of a user's Python file.
inline constexpr Seconds compiler_time_limit{600};
inline constexpr Bytes largest_compiler_output = 256 * mebibyte;

// A folder that only this user can enter, and that is removed with all its files.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The folders of the PATH, and then `further` ones.
std::vector<std::filesystem::path> program_folders(
    const std::vector<std::filesystem::path>& further);
// Looks in those. Empty if it is in none.
std::filesystem::path find_program(const std::string& name,
                                   const std::vector<std::filesystem::path>& further = {});

struct Finished {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

// Runs it without a shell and without input, with `folder` for its temporary files. At the time
// limit, or when poll_interrupt throws, it is ended together with the programs that it started.
Finished run_program(const std::filesystem::path& program,
                     const std::vector<std::string>& arguments, const TemporaryFolder& folder,
                     Seconds limit = compiler_time_limit);

// The bytes of a file that a compiler wrote, which is not noted as an input. Empty if it is
// missing.
std::string content_of(const std::filesystem::path& file);

// The part of what a compiler printed that starts at its first error, cut to a screenful.
std::string errors_in(const std::string& printed);

}  // namespace rooftile::compiled
