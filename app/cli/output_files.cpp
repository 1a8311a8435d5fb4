#include "app/cli/output_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "base/core/error.h"
#include "base/documents/document.h"
#include "base/files/file.h"
#include "base/text/encoding.h"
#include "base/text/text.h"
#include "scenario/simulator.h"

namespace rooftile {
namespace {

namespace fs = std::filesystem;

// A file's kind is recognised from this many bytes at its start or its end.
constexpr std::streamsize signature_bytes = 4096;

// Reads directly, since read_text_file would log the file as one of the run's inputs.
std::string bytes_of(const fs::path& path, std::streamoff from, std::streamsize most) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(most, '\0');
  file.seekg(from).read(bytes.data(), most);
  bytes.resize(file.gcount());
  return bytes;
}

std::string start_of(const fs::path& path) { return bytes_of(path, 0, signature_bytes); }

Node document_in(const fs::path& path) {
  const auto size = static_cast<std::streamsize>(fs::file_size(path));
  if (Bytes(size) > largest_document) return {};
  return parse_document(decode_text(bytes_of(path, 0, size), path), path);
}

bool is_page(const fs::path& path) {
  return start_of(path).find("<title>Rooftile report</title>") != std::string::npos;
}

// A profiler's trace has the same format, so this looks for Rooftile's closing "otherData".
bool is_timeline(const fs::path& path) {
  const auto size = static_cast<std::streamoff>(fs::file_size(path));
  std::string end =
      bytes_of(path, std::max<std::streamoff>(0, size - signature_bytes), signature_bytes);
  std::erase_if(end, [](unsigned char c) { return std::isspace(c) != 0; });
  return end.find(R"("otherData":{"version":1,"notes":[)") != std::string::npos;
}

bool is_request_table(const fs::path& path) {
  return start_of(path).starts_with("request,arrival_s,input_tokens,output_tokens,status,");
}

bool is_program(const fs::path& path) { return document_in(path).find("launches") != nullptr; }

bool is_graph(const fs::path& path) { return start_of(path).starts_with("version,id,after,"); }

bool is_calibration(const fs::path& path) {
  const schema::Calibration calibration = parse_calibration(document_in(path));
  return calibration.data_size() + calibration.values_size() + calibration.spreads_size() > 0;
}

bool is_draft(const fs::path& path) {
  return start_of(path).starts_with("# Drafted by `rooftile calibrate`");
}

bool is_device(const fs::path& path) {
  schema::Scenario scenario;
  scenario.set_device(fs::absolute(path));
  return Simulator().device_of(scenario).has_sm();
}

struct OutputKind {
  std::string_view name;
  bool (*is_in)(const fs::path&);  // may throw InputError for a file of another kind
};

OutputKind kind_of(Output output) {
  switch (output) {
    case Output::page:
      return {"a page that Rooftile wrote", is_page};
    case Output::timeline:
      return {"a timeline that Rooftile wrote", is_timeline};
    case Output::requests:
      return {"a table of requests that Rooftile wrote", is_request_table};
    case Output::program:
      return {"a tile program", is_program};
    case Output::graph:
      return {"an operator graph that Rooftile wrote", is_graph};
    case Output::calibration:
      return {"a calibration", is_calibration};
    case Output::draft:
      return {"a description that Rooftile drafted", is_draft};
    case Output::device:
      return {"a device's description", is_device};
  }
  return {};
}

bool holds(const fs::path& path, const OutputKind& kind) {
  try {
    return kind.is_in(path);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void OutputFile::check(const ReadLog& reads) const {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(flag, fmt::format("{} {}", path.string(), cause));
  };
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || !path.has_filename()) refuse("is a folder; name a file");
  if (fs::exists(path, ignored) && access(path.c_str(), W_OK) != 0) refuse("cannot be written");
  if (fs::is_other(path, ignored)) return;  // a device or a pipe
  if (reads.has(path)) refuse("is in use by this command; name another file");
  if (const OutputKind own = kind_of(kind);
      fs::exists(path, ignored) && !fs::is_empty(path, ignored) && !holds(path, own)) {
    refuse(
        fmt::format("exists and is not {}, so it is left as it is; name another file, or delete "
                    "this one",
                    own.name));
  }
  const fs::path trial =
      fmt::format("{}.{}.trial", fs::weakly_canonical(path, ignored).string(), getpid());
  try {
    write_file(trial, "");
  } catch (const InputError& error) {
    refuse(replace_all(error.what(), trial.string() + ": ", ""));
  }
  fs::remove(trial, ignored);
}

void OutputFile::write(std::string_view content, const ReadLog& reads) const {
  check(reads);
  write_file(path, content);
}

}  // namespace rooftile
