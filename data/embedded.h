#pragma once

#include <span>
#include <string_view>

namespace rooftile {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

// The files of data/, compiled into the binary, in order of path.
std::span<const EmbeddedFile> embedded_files();

// The files of app/report/page, and Chart.js where the build found it.
std::span<const EmbeddedFile> page_files();

// The script that compiles Triton kernels, app/python/rooftile/_triton.py.
std::span<const EmbeddedFile> triton_files();

}  // namespace rooftile
