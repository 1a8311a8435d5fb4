#include "readers/compiled/toolchain/cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <chrono>
#include <cstdlib>
#include <fstream>

#include "base/core/error.h"
#include "base/core/version.h"
#include "base/files/file.h"
#include "base/files/file_watch.h"
#include "readers/compiled/toolchain/process.h"

namespace rooftile::compiled {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::system_clock;

constexpr std::size_t most_in_memory = 256;
constexpr Bytes largest_folder = gibibyte;
// Everything that the cache makes in its folder starts so, and it removes nothing else.
constexpr std::string_view entry_prefix = "compiled-";
// Some file systems keep times in whole seconds, so two quick edits may have one stamp.
constexpr std::chrono::seconds stamp_resolution(2);

Clock::time_point last_change_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return Clock::time_point(std::chrono::duration_cast<Clock::duration>(
      std::chrono::seconds(status.st_ctim.tv_sec) +
      std::chrono::nanoseconds(status.st_ctim.tv_nsec)));
}

std::string content_digest(const fs::path& file) { return digest_of({content_of(file)}); }

bool is_current(const schema::Compilation& compilation, bool checks_libraries) {
  return std::ranges::all_of(compilation.dependencies(), [&](const schema::Dependency& file) {
    if (file.is_library() && !checks_libraries) return true;
    if (!file.is_library()) note_reading(file.path());
    return stamp_of(file.path()) == file.stamp() &&
           (!file.has_digest() || content_digest(file.path()) == file.digest());
  });
}

// Returns false if a file changed after `start`, so that the compiler may have read an older one.
bool record_dependencies(schema::Compilation& compilation, Clock::time_point start) {
  bool is_settled = true;
  for (schema::Dependency& file : *compilation.mutable_dependencies()) {
    if (!file.is_library()) note_reading(file.path());
    file.set_stamp(stamp_of(file.path()));
    if (last_change_of(file.path()) > start - stamp_resolution)
      file.set_digest(content_digest(file.path()));
    is_settled = is_settled && last_change_of(file.path()) <= start;
  }
  return is_settled;
}

Bytes size_on_disk(const fs::directory_entry& entry) {
  if (!entry.is_directory()) return Bytes(entry.file_size());
  Bytes size;
  for (const fs::directory_entry& inner : fs::directory_iterator(entry))
    size += size_on_disk(inner);
  return size;
}

// Removes the entries that were used longest ago.
void trim_folder(const fs::path& folder) {
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(entry_prefix))
      entries.emplace(entry.last_write_time(), entry);
  }
  Bytes kept;
  for (const auto& [time, entry] : entries) {
    kept += size_on_disk(entry);
    if (kept > largest_folder) fs::remove_all(entry);
  }
}

fs::path file_for(const fs::path& folder, const std::string& key) {
  return folder /
         fmt::format("{}{}", entry_prefix, digest_of({std::string(release_version()), key}));
}

}  // namespace

std::string digest_of(const std::vector<std::string>& parts) {
  std::string all;
  for (const std::string& part : parts) all += fmt::format("{}:{}", part.size(), part);
  const boost::uuids::name_generator_sha1 generator(boost::uuids::ns::oid());
  return boost::uuids::to_string(generator(all.data(), all.size()));
}

std::string stamp_of(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

std::string surroundings_digest() {
  // A shell changes these from one command to the next.
  constexpr std::array<std::string_view, 5> idle = {
      "_=", "OLDPWD=", "SHLVL=", "COLUMNS=", "LINES="};
  std::vector<std::string> parts;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view setting = *variable;
    if (std::ranges::count(idle, setting.substr(0, setting.find('=') + 1)) == 0)
      parts.emplace_back(setting);
  }
  std::ranges::sort(parts);
  std::error_code ignored;
  parts.push_back(fs::current_path(ignored));
  return digest_of(parts);
}

fs::path CompilationCache::usual_folder() {
  const auto setting = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (const fs::path own = setting("ROOFTILE_CACHE"); !own.empty())
    return own == "none" ? "" : fs::absolute(own);
  if (const fs::path caches = setting("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "rooftile";
  return setting("HOME").is_absolute() ? setting("HOME") / ".cache/rooftile" : "";
}

fs::path CompilationCache::open_folder() const {
  std::error_code ignored;
  if (!folder_.empty() && fs::create_directories(folder_, ignored))
    fs::permissions(folder_, fs::perms::owner_all, ignored);
  return access(folder_.c_str(), W_OK) == 0 ? folder_ : "";
}

void CompilationCache::remember(const std::string& key, const CompilationPointer& compilation) {
  const std::scoped_lock lock(mutex_);
  if (recent_.size() >= most_in_memory) recent_.erase(recent_.begin());
  recent_[key] = compilation;
}

CompilationPointer CompilationCache::find(const std::string& key) {
  CompilationPointer known;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = recent_.find(key); found != recent_.end()) known = found->second;
  }
  // Libraries have thousands of files, and are taken to stay as they are while this process runs.
  if (known && is_current(*known, false)) return known;
  if (folder_.empty()) return nullptr;
  const fs::path file = file_for(folder_, key);
  std::ifstream stream(file, std::ios::binary);
  const auto stored = std::make_shared<schema::Compilation>();
  if (!stream || !stored->ParseFromIstream(&stream) || stored->key() != key ||
      !is_current(*stored, true))
    return nullptr;
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
  remember(key, stored);
  return stored;
}

CompilationPointer CompilationCache::add(
    const std::function<schema::Compilation()>& compile,
    const std::function<std::string(const schema::Compilation&)>& key_of) {
  const Clock::time_point start = Clock::now();
  const auto made = std::make_shared<schema::Compilation>(compile());
  if (!record_dependencies(*made, start)) return made;
  made->set_key(key_of(*made));
  remember(made->key(), made);
  if (open_folder().empty()) return made;
  // write_file's drafts are named by process, and not by thread.
  static std::mutex writing;
  const std::scoped_lock lock(writing);
  try {
    write_file(file_for(folder_, made->key()), made->SerializeAsString());
    trim_folder(folder_);
  } catch (const std::runtime_error&) {
    // A full disk, or another process that trims the folder, costs only a later compilation.
    return made;
  }
  return made;
}

CompilationPointer CompilationCache::get(const std::string& key,
                                         const std::function<schema::Compilation()>& compile) {
  const CompilationPointer known = find(key);
  return known ? known : add(compile, [&](const schema::Compilation&) { return key; });
}

}  // namespace rooftile::compiled
