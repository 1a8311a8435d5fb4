#include "kernels/host/result_folder.h"

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "kernels/host/errors.h"
#include "kernels/host/text.h"

namespace rooftile::measure {
namespace {

void append_text(const std::string& path, const std::string& text) {
  std::ofstream file(path, std::ios::app | std::ios::binary);
  if (!(file << text << std::flush)) {
    throw UsageError("cannot write " + path);
  }
}

/// Results are shared, and the folders of the sources name the user and the machine.
std::string without_folders(std::string ptx) {
  for (std::size_t at = 0; (at = ptx.find("\t.file\t", at + 1)) != std::string::npos;) {
    const std::size_t path = ptx.find('"', at) + 1;
    const std::size_t slash = ptx.rfind('/', ptx.find('"', path));
    if (slash != std::string::npos && slash >= path) {
      ptx.erase(path, slash + 1 - path);
    }
  }
  return ptx;
}

/// It has no machine code, which the simulator makes again from the PTX.
void append_twin(const std::string& path, const Twin& twin) {
  std::string saved = content_of(path);
  const auto add = [&](const std::string& name, const char* kind, const auto& content) {
    const std::string opening = R"({"name":)" + json_string(name);
    if (saved.find(opening) != std::string::npos) {
      return;
    }
    const std::string line = opening + R"(,"version":1,")" + kind + "\":" + content() + "}\n";
    append_text(path, saved.empty() || saved.ends_with('\n') ? line : "\n" + line);
    saved += line;
  };
  for (const Module& module : twin.modules) {
    add(module.name, "code", [&] {
      const std::string ptx = without_folders(content_of(module.assembly_file));
      return json_object({{"target", json_string(module.target)}, {"assembly", json_string(ptx)}});
    });
  }
  add(twin.name, "twin", [&] { return twin.json; });
}

}  // namespace

ResultFolder::ResultFolder(std::string path, std::string device)
    : path_(std::move(path)), device_(std::move(device)) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) {
    throw UsageError("--out: cannot make the folder " + path_ + ": " + error.message());
  }
}

void ResultFolder::append(const Row& row) const {
  std::string header = "version,device,";
  std::string line = "1," + csv_cell(device_) + ",";
  for (const std::string& column : columns_of(row.file)) {
    header += column + ",";
    line += csv_cell(row.at(column)) + ",";
  }
  header += "source";
  line += "rooftile-measure\n";

  if (row.twin) {
    append_twin(path_ + "/twins.jsonl", *row.twin);
  }
  const std::string path = path_ + "/" + row.file;
  const std::string earlier = content_of(path);
  if (earlier.empty()) {
    append_text(path, header + "\n" + line);
  } else if (earlier.substr(0, earlier.find_first_of("\r\n")) == header) {
    append_text(path, earlier.ends_with('\n') ? line : "\n" + line);
  } else {
    throw UsageError(path + " has other columns than this version writes; give --out a new folder");
  }
}

void ResultFolder::write(const Properties& properties) const {
  const std::string path = path_ + "/properties.json";
  const std::string json = to_json(properties, device_);
  const std::string earlier = content_of(path);
  if (earlier == json) {
    return;
  }
  if (!earlier.empty()) {
    int copy = 1;
    while (std::filesystem::exists(path + "." + std::to_string(copy))) {
      ++copy;
    }
    std::error_code error;
    std::filesystem::rename(path, path + "." + std::to_string(copy), error);
    if (error) {
      throw UsageError("cannot set aside the earlier " + path + ": " + error.message());
    }
  }
  append_text(path, json);
}

}  // namespace rooftile::measure
