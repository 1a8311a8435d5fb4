#include "readers/traces/trace_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/core/error.h"
#include "base/text/encoding.h"
#include "base/text/text.h"
#include "readers/traces/sqlite_file.h"

namespace rooftile {
namespace {

using namespace std::string_view_literals;

// UTF-16 has to be decoded whole.
constexpr Bytes largest_recoded = 256 * mebibyte;

constexpr std::string_view export_report = "convert it with `nsys export --type sqlite FILE`";
constexpr std::string_view export_again =
    "export the report again with `nsys export --type sqlite REPORT.nsys-rep`";
constexpr std::string_view run_rocprof =
    "record with `rocprofv3 --kernel-trace --hip-runtime-trace --output-format json`";
constexpr std::string_view validate_ncu =
    "it has no timeline to replay, but `validate` reads what `ncu --import FILE --csv` prints";
constexpr std::string_view unpack = "unpack it first, since only gzip is read directly";

// A file is of this format if it has one of the endings, begins with the magic bytes, or has every
// one of the marks in its head.
struct UnreadFormat {
  std::string_view what;
  std::string_view remedy;
  std::string_view endings;  // between spaces
  std::string_view magic;
  std::array<std::string_view, 2> marks;

  [[nodiscard]] bool fits(const std::string& name, std::string_view head) const {
    const auto ends_name = [&](const std::string& ending) {
      return !ending.empty() && (name.ends_with(ending) || name.ends_with(ending + ".gz"));
    };
    return std::ranges::any_of(split(endings, ' '), ends_name) ||
           (!magic.empty() && head.starts_with(magic)) ||
           (!marks[0].empty() && contains(head, marks[0]) && contains(head, marks[1]));
  }
};

constexpr std::array<UnreadFormat, 22> unread_formats = {{
    {"an unfinished recording of Nsight Systems",
     "finish it with `nsys import FILE`, or QdstrmImporter in older releases, and convert the "
     "report with `nsys export --type sqlite`",
     ".qdstrm"},
    {"a report of Nsight Systems", export_report, ".nsys-rep .qdrep", "NVIDIA Tegra Profiler"},
    {"a table from Nsight Systems' `nsys stats`", export_again, "", "", {"Total Time (", "Name"}},
    {"a table from Nsight Systems' `nsys stats`", export_again, "", "", {"Duration (", "CorrId"}},
    {"Nsight Systems' export as JSON", export_again, "", R"({"type":"String")", {"\"globalTid\""}},
    {"an HDF5 file, such as Nsight Systems exports", export_again, "", "\x89HDF"},
    {"an Arrow or Parquet file, such as Nsight Systems exports", export_again, ".arrows .arrow",
     "PAR1"},
    {"a report of Nsight Compute", validate_ncu, ".ncu-rep .ncu-repz .nsight-cuprof-report",
     "NVR\0"sv},
    {"a table from Nsight Compute",
     "it has no timeline to replay, but `validate` reads it",
     "",
     "",
     {"\"Kernel Name\"", "\"Process ID\""}},
    {"a table from rocprofv3", run_rocprof, "", "", {"Start_Timestamp", "Correlation_Id"}},
    {"a summary from rocprof", run_rocprof, "", "", {"TotalDurationNs"}},
    {"the output of the first rocprof", run_rocprof, "", "", {"BeginNs"}},
    {"a Perfetto trace",
     "have rocprofv3 write `--output-format json`, or for a PyTorch profile name the JSON that "
     "export_chrome_trace wrote",
     ".pftrace .perfetto-trace .perfetto"},
    {"an OTF2 trace", run_rocprof, ".otf2"},
    {"an XPlane profile of JAX or TensorFlow",
     "record the job with `nsys profile` and `nsys export --type sqlite`, or with `rocprofv3 "
     "--kernel-trace --output-format json`",
     ".xplane.pb"},
    {"a PyTorch execution trace",
     "convert it with Chakra's `chakra_trace_link` and `chakra_converter`, or name the profiler's "
     "own trace",
     "",
     "",
     {"\"schema\"", "\"nodes\""}},
    {"a Python pickle, such as a memory snapshot", "name the JSON that export_chrome_trace wrote",
     ".pickle .pkl"},
    {"a zip archive", unpack, "", "PK\x03\x04"},
    {"a tar archive", unpack, ".tar .tgz", "", {"ustar"}},
    {"packed with Zstandard", unpack, "", "\x28\xb5\x2f\xfd"},
    {"packed with xz", unpack, "", "\xfd\x37zXZ"},
    {"packed with bzip2", unpack, "", "BZh"},
}};

}  // namespace

std::string_view name_of(TraceFormat format) {
  constexpr std::array<std::string_view, 5> names = {"pytorch", "nsys", "rocprofv3", "chakra",
                                                     "graph"};
  return names.at(static_cast<std::size_t>(format));
}

std::string rest_of_stream(ByteStream& stream, std::string start, Bytes limit) {
  while (stream.read_into(start)) {
    if (Bytes(start.size()) > limit)
      throw InputError(
          stream.name(),
          fmt::format("is larger than the limit of {} MiB for such a file", limit / mebibyte));
  }
  return start;
}

std::string text_of_stream(ByteStream& stream, std::string start, Bytes limit) {
  return decode_text(rest_of_stream(stream, std::move(start), limit), stream.name());
}

// Chakra has no magic number, but its records hold control bytes that text does not. A zero among
// the first four bytes means UTF-16 or UTF-32.
TraceFormat format_of(ByteStream& stream, std::string& start) {
  if (start.starts_with(sqlite_magic)) return TraceFormat::nsys;
  if (start.find('\0') < sizeof(char32_t))
    start = text_of_stream(stream, std::move(start), largest_recoded);
  const std::string_view head = std::string_view(start).substr(0, telling_bytes);
  if (head.empty()) throw InputError(stream.name(), "is empty");
  const auto is_binary = [](unsigned char c) { return c < '\t' || (c > '\r' && c < 0x1a); };
  if (std::ranges::any_of(head, is_binary)) return TraceFormat::chakra;
  const std::size_t first = head.find_first_not_of("\ufeff \t\r\n");
  if (first >= head.size() || first != head.find_first_of("{[")) return TraceFormat::graph;
  return contains(head, "\"rocprofiler-sdk-tool\"") ? TraceFormat::rocprof : TraceFormat::pytorch;
}

void refuse_unread_format(const std::filesystem::path& file, std::string_view head) {
  const std::string name = lower(file.filename().string());
  // A damaged file of a format that is read may have another's marks among its names.
  const bool is_read = head.starts_with(sqlite_magic) || contains(head, "\"rocprofiler-sdk-tool\"");
  for (const UnreadFormat& format : unread_formats) {
    if (!is_read && format.fits(name, head))
      throw InputError(file,
                       fmt::format("is {}, which is not read; {}", format.what, format.remedy));
  }
}

}  // namespace rooftile
