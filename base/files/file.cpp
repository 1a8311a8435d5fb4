#include "base/files/file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "base/core/error.h"
#include "base/files/file_watch.h"
#include "base/text/encoding.h"
#include "base/text/quantity_text.h"

namespace rooftile {

namespace fs = std::filesystem;

std::string read_file(const std::filesystem::path& path, Bytes limit) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError(path, "is a folder; name a file");
  }
  note_reading(path);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError(path, fmt::format("cannot be read: {}", std::strerror(errno)));
  const auto refuse_past_limit = [&](std::uintmax_t size) {
    if (Bytes(size) > limit)
      throw InputError(path, fmt::format("is larger than the limit of {}", to_text(limit)));
  };
  // A pipe has no size to ask for, so it is also counted while reading.
  if (fs::is_regular_file(path, ignored)) refuse_past_limit(fs::file_size(path, ignored));
  std::string raw;
  std::array<char, 1 << 16> chunk{};
  while (file.read(chunk.data(), chunk.size()) || file.gcount() > 0) {
    raw.append(chunk.data(), file.gcount());
    refuse_past_limit(raw.size());
  }
  return raw;
}

std::string read_text_file(const std::filesystem::path& path, Bytes limit) {
  std::string text = decode_text(read_file(path, limit), path);
  if (text.find('\0') != std::string::npos) {
    throw InputError(path, "is not a text file; unpack it, or save it as text");
  }
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code failure;
  // A device or a pipe cannot be replaced, only written to.
  const bool in_place = fs::is_other(path, failure);
  const fs::path target =
      fs::is_symlink(path, failure) ? fs::weakly_canonical(path, failure) : path;
  const fs::path draft =
      in_place ? path : fs::path(fmt::format("{}.{}.tmp", target.string(), getpid()));
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  failure = file ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!failure && !in_place) fs::rename(draft, target, failure);
  if (failure) {
    const std::string cause = failure.message();
    if (!in_place) fs::remove(draft, failure);
    throw InputError(path, "cannot be written: " + cause);
  }
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  const auto full = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return !a.empty() && !b.empty() && (full(a) == full(b) || fs::equivalent(a, b, ignored));
}

}  // namespace rooftile
