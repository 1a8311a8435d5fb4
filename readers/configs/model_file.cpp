#include "readers/configs/model_file.h"

#include <fmt/format.h>

#include "base/core/error.h"
#include "base/files/file.h"
#include "readers/configs/hub_cache.h"
#include "readers/configs/model_config.h"
#include "readers/configs/quantization.h"

namespace rooftile {
namespace {

namespace fs = std::filesystem;

// ModelOpt lists every matrix of every expert, on lines that are mostly indentation.
constexpr Bytes largest_config = 4 * largest_document;

Node read_document(const fs::path& file) {
  return parse_document(read_text_file(file, largest_config), file);
}

// Adds the quantisation files beside a config to `root` as sections. They share the config's
// prefix, so NAME_config.json goes with NAME_hf_quant_config.json.
void add_format_files(const fs::path& file, Node& root) {
  constexpr std::string_view ending = "config.json";
  const std::string path = file.string();
  if (!path.ends_with(ending) || root.kind != Node::Kind::map) return;
  for (const std::string_view name : format_files) {
    const fs::path beside =
        fmt::format("{}{}.json", path.substr(0, path.size() - ending.size()), name);
    std::error_code ignored;
    if (!fs::is_regular_file(beside, ignored)) continue;
    std::erase_if(root.children, [&](const Node& child) { return child.key == name; });
    root.children.emplace_back(read_document(beside)).key = name;
  }
}

CatalogEntry read_entry(const fs::path& file) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(file, ignored).lexically_normal().parent_path();
  CatalogEntry entry{.name = file.filename() == "config.json" ? folder.filename() : file.stem(),
                     .file = file,
                     .root = read_document(file)};
  add_format_files(file, entry.root);
  return entry;
}

}  // namespace

CatalogEntry find_config(const std::string& name, const fs::path& folder) {
  std::vector<fs::path> files;
  if (!folder.empty()) {
    files = {folder / (name + ".json"), folder / name / "config.json", folder / name};
  }
  files.insert(files.end(), {fs::path(name) / "config.json", name});
  std::error_code ignored;
  for (const fs::path& file : files) {
    if (fs::is_regular_file(file, ignored)) return read_entry(file);
  }
  if (name.find('/') != std::string::npos && fs::is_directory(name, ignored)) {
    throw InputError(name, "holds no config.json; name the model's folder, or the file itself");
  }
  if (!is_hub_name(name)) return find_entry(Kind::model, name);
  CatalogEntry entry = read_entry(cached_config(name));
  entry.name = name;
  return entry;
}

Model load_model(const std::string& name_or_path, const fs::path& models_folder) {
  if (name_or_path.empty()) {
    throw InputError("--model",
                     "is required; name a built-in such as llama-3-8b, or a config.json");
  }
  const CatalogEntry entry = find_config(name_or_path, models_folder);
  Model model = read_model_config(entry.root);
  model.name = entry.name;
  return model;
}

}  // namespace rooftile
