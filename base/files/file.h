#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/core/units.h"

namespace rooftile {

// The file's bytes. Throws if it is missing or over `limit`.
std::string read_file(const std::filesystem::path& path, Bytes limit);

// The file's content as UTF-8 (see decode_text). Throws if it is missing, binary or over `limit`.
std::string read_text_file(const std::filesystem::path& path, Bytes limit);

// Replaces the file atomically, so a failure leaves the old content in place.
void write_file(const std::filesystem::path& path, std::string_view content);

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace rooftile
