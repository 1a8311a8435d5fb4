#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/schema/compilation.pb.h"

namespace rooftile::compiled {

using CompilationPointer = std::shared_ptr<const schema::Compilation>;

// Long enough that no two different lists share one.
std::string digest_of(const std::vector<std::string>& parts);

// Changes whenever the file does, as far as its size and times can tell. Empty if it is missing.
std::string stamp_of(const std::filesystem::path& file);

// Of the working folder and the environment, either of which may change what a compiler does.
std::string surroundings_digest();

// Compilations by key, in memory and in a folder that later runs share. One is given out only while
// the files that it lists as dependencies are unchanged. Safe to call from several threads.
class CompilationCache {
 public:
  // $ROOFTILE_CACHE, or else rooftile in the user's folder of caches. Empty if that is "none".
  static std::filesystem::path usual_folder();

  // Without a folder that can be written, it remembers only in memory.
  explicit CompilationCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Null if there is none, or it is stale.
  [[nodiscard]] CompilationPointer find(const std::string& key);

  // Calls `compile`, and records the state of its dependencies. The result is kept under the key
  // that `key_of` gives for it, unless one of those changed meanwhile.
  CompilationPointer add(const std::function<schema::Compilation()>& compile,
                         const std::function<std::string(const schema::Compilation&)>& key_of);

  CompilationPointer get(const std::string& key,
                         const std::function<schema::Compilation()>& compile);

  // Makes the folder, and returns it. Empty if there is none.
  [[nodiscard]] std::filesystem::path open_folder() const;

 private:
  void remember(const std::string& key, const CompilationPointer& compilation);

  std::filesystem::path folder_;
  std::mutex mutex_;
  std::map<std::string, CompilationPointer> recent_;
};

}  // namespace rooftile::compiled
