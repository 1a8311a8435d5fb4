#include "readers/compiled/toolchain/process.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <boost/version.hpp>
#include <cctype>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <span>
#include <sstream>
#include <thread>

#if BOOST_VERSION >= 108600
#define BOOST_PROCESS_USE_STD_FS
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/group.hpp>
#include <boost/process/v1/io.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/group.hpp>
#include <boost/process/io.hpp>
namespace process = boost::process;
#endif

#include "base/core/error.h"
#include "base/core/interrupt.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"

namespace rooftile::compiled {

namespace fs = std::filesystem;

std::string content_of(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(content).str();
}

TemporaryFolder::TemporaryFolder() {
  std::error_code failure;
  const fs::path parent = fs::temp_directory_path(failure);
  std::string name = fs::absolute(failure ? "/tmp" : parent) / "rooftile-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw InputError(name, fmt::format("cannot be made: {}; set TMPDIR", std::strerror(errno)));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<fs::path> program_folders(const std::vector<fs::path>& further) {
  const char* listed = std::getenv("PATH");
  const std::vector<std::string> on_path = split(listed != nullptr ? listed : "", ':');
  std::vector<fs::path> folders(on_path.begin(), on_path.end());
  folders.insert(folders.end(), further.begin(), further.end());
  std::erase(folders, fs::path());
  return folders;
}

fs::path find_program(const std::string& name, const std::vector<fs::path>& further) {
  for (const fs::path& folder : program_folders(further)) {
    std::error_code ignored;
    const fs::path file = folder / name;
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0)
      return fs::absolute(file, ignored);
  }
  return {};
}

Finished run_program(const fs::path& program, const std::vector<std::string>& arguments,
                     const TemporaryFolder& folder, Seconds limit) {
  using Clock = std::chrono::steady_clock;
  const std::string output = folder / "stdout";
  const std::string errors = folder / "stderr";
  // Boost opens them without truncating.
  for (const std::string& file : {output, errors}) fs::remove(file);
  // Ctrl-C does not reach a process group of its own, so the program must end when this one does.
  const auto end_with_parent = [](auto& /*executor*/) { prctl(PR_SET_PDEATHSIG, SIGKILL); };
  const Clock::time_point start = Clock::now();
  try {
    process::group group;
    process::child child(process::exe = program.string(), process::args = arguments, group,
                         process::env["TMPDIR"] = folder.path().string(),
                         process::std_in<process::null, process::std_out> output,
                         process::std_err > errors,
                         process::extend::on_exec_setup = end_with_parent);
    while (child.running()) {
      poll_interrupt();
      if (std::chrono::duration<double>(Clock::now() - start).count() > limit.value())
        throw InputError(program, "was stopped at the limit of " + to_text(limit));
      if (Bytes(fs::file_size(output) + fs::file_size(errors)) > largest_compiler_output)
        throw InputError(program, "printed more than " + to_text(largest_compiler_output));
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return {child.exit_code() == 0, content_of(output), content_of(errors)};
  } catch (const std::system_error& error) {
    throw InputError(program, "cannot be run: " + error.code().message());
  }
}

std::string errors_in(const std::string& printed) {
  constexpr std::size_t most_lines = 20;
  constexpr std::size_t longest_line = 400;
  std::vector<std::string> lines = split(trim(printed), '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  auto first = std::ranges::find_if(lines, [](const std::string& line) {
    return contains(line, "error:") || contains(line, "error #") || contains(line, "error   :");
  });
  if (first == lines.end()) first -= std::min(lines.size(), most_lines);
  std::string text;
  for (const std::string& line :
       std::span(first, std::min<std::size_t>(lines.end() - first, most_lines)))
    text += (text.empty() ? "" : "\n") + line.substr(0, longest_line);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c != '\n' && std::iscntrl(c) != 0; }, ' ');
  return text;
}

}  // namespace rooftile::compiled
