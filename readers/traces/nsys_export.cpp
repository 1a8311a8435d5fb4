#include "readers/traces/nsys_export.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/core/error.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/traces/sqlite_file.h"

namespace rooftile {
namespace {

using Row = SqliteFile::Row;

constexpr Bytes most_strings = gibibyte;
// A globalTid has 24 bits for the thread, 24 above them for the process, and then the machine.
constexpr int id_bits = 24;
constexpr Count id_mask = (Count{1} << id_bits) - 1;

// The columns with which every scan of a GPU's work begins.
enum WorkColumn : std::uint8_t {
  start_at,
  end_at,
  process_at,
  gpu_at,
  stream_at,
  correlation_at,
  own_at
};

// A copy's name as the PyTorch profiler writes it, from the numbers of copyKind, srcKind and
// dstKind.
std::string copy_name(Count kind, std::optional<Count> from, std::optional<Count> to) {
  constexpr std::array<std::string_view, 14> directions = {"",     "HtoD", "DtoH", "HtoD", "DtoH",
                                                           "DtoD", "DtoD", "DtoD", "DtoD", "HtoH",
                                                           "PtoP", "HtoD", "DtoH", "PtoP"};
  constexpr Count pageable = 0;
  return fmt::format("Memcpy {}{}",
                     kind >= 0 && kind < std::ssize(directions) ? directions.at(kind) : "",
                     from == pageable || to == pageable ? " (Pageable)" : "");
}

// "cudaLaunchKernel_v7000" without its version.
std::string_view unversioned(std::string_view call) {
  const std::size_t version = call.rfind("_v");
  return version != std::string_view::npos && is_digits(call.substr(version + 2))
             ? call.substr(0, version)
             : call;
}

class ExportReader {
 public:
  ExportReader(ByteStream& stream, std::string start, NanosecondClock& clock, Trace& trace)
      : name_(stream.name()), file_(stream, std::move(start)), clock_(clock), trace_(trace) {}

  std::vector<RankProfile> read() && {
    refuse_other_databases();
    read_strings();
    // Timestamps count from the session's start, which sets the files of several ranks side by
    // side.
    file_.scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
               [&](const Row& row) { epoch_ = row.integer(0).value_or(0); });
    read_kernels();
    read_whole_graphs();
    read_copies();
    read_calls();
    read_card();
    std::vector<RankProfile> ranks;
    for (auto& [id, process] : processes_)
      std::ranges::move(ranks_of(std::move(process)), std::back_inserter(ranks));
    return ranks;
  }

 private:
  void refuse_other_databases() const {
    const auto has_table = [&](std::string_view start) {
      const auto found = file_.tables().lower_bound(start);
      return found != file_.tables().end() && found->starts_with(start);
    };
    if (has_table("StringIds")) return;
    if (has_table("rocpd_")) {
      throw InputError(name_,
                       "is a rocpd database of ROCm's profilers, which is not read; record with "
                       "`rocprofv3 --kernel-trace --hip-runtime-trace --output-format json`");
    }
    if (has_table("StringTable")) {
      throw InputError(name_,
                       "is a profile of nvprof, which is not read; record with `nsys profile`, and "
                       "convert the report with `nsys export --type sqlite`");
    }
    throw InputError(
        name_,
        "is an SQLite database, but not an export of Nsight Systems: it has no table StringIds");
  }

  void read_strings() {
    Bytes all;
    file_.scan("StringIds", {"id", "value"}, [&](const Row& row) {
      all += Bytes(row.text(1).size());
      if (all > most_strings)
        throw InputError(name_, "has more than " + to_text(most_strings) + " of names");
      if (const auto id = row.integer(0)) strings_[*id] = row.text(1);
    });
  }

  [[nodiscard]] std::string_view string_at(const Row& row, int column) const {
    const auto found = strings_.find(row.integer(column).value_or(-1));
    return found != strings_.end() ? found->second : std::string_view();
  }

  // Scans a table of events, and counts its rows for `refuse`.
  void scan(std::string_view table, std::initializer_list<std::string_view> columns,
            const std::function<void(const Row&)>& visit) {
    table_ = table;
    row_ = 0;
    file_.scan(table, columns, [&](const Row& row) {
      ++row_;
      visit(row);
    });
    trace_.counts.set_events(trace_.counts.events() + row_);
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}: row {} of {}", name_, row_, table_), cause);
  }

  ProfiledEvent timed(const Row& row) {
    const auto event = clock_.event(row.integer(start_at), row.integer(end_at), epoch_);
    if (!event) refuse("its start or end is missing, out of order or out of range");
    return *event;
  }

  GpuEvent& add_work(const Row& row, std::string_view name, bool is_kernel) {
    GpuEvent work{timed(row), is_kernel};
    const Count process = row.integer(process_at).value_or(0) >> id_bits;
    const Count gpu = row.integer(gpu_at).value_or(0);
    work.name = trace_.add_text(name);
    work.lane = trace_.add_text(fmt::format("{}:{}", gpu, row.integer(stream_at).value_or(0)));
    work.correlation = row.integer(correlation_at).value_or(-1);
    if (is_kernel && !first_gpu_) first_gpu_ = {process & id_mask, gpu};
    return processes_[process].work[gpu].emplace_back(work);
  }

  void read_kernels() {
    scan("CUPTI_ACTIVITY_KIND_KERNEL",
         {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "demangledName",
          "shortName", "gridX", "gridY", "gridZ"},
         [&](const Row& row) {
           std::string_view name = string_at(row, own_at);
           if (name.empty()) name = string_at(row, own_at + 1);
           if (name.empty()) refuse("the kernel's name is not in StringIds");
           double blocks = 1;
           for (const int axis : {2, 3, 4})
             blocks *= as_double(row.integer(own_at + axis).value_or(0));
           add_work(row, name, true).blocks = block_count(blocks);
         });
  }

  // Unless it is told otherwise, the profiler records a captured graph as one piece of work.
  void read_whole_graphs() {
    scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
         {"start", "end", "globalPid", "deviceId", "streamId", "correlationId"},
         [&](const Row& row) { add_work(row, "CUDA_graph", true); });
    if (row_ == 0) return;
    trace_.warnings.push_back(
        fmt::format("{} has {} launches of CUDA graphs without their kernels, so each counts as "
                    "one kernel that "
                    "follows the memory's rate; profile with --cuda-graph-trace=node",
                    name_, row_));
  }

  void read_copies() {
    scan("CUPTI_ACTIVITY_KIND_MEMCPY",
         {"start", "end", "globalPid", "deviceId", "streamId", "correlationId", "copyKind",
          "srcKind", "dstKind"},
         [&](const Row& row) {
           add_work(row,
                    copy_name(row.integer(own_at).value_or(0), row.integer(own_at + 1),
                              row.integer(own_at + 2)),
                    false);
         });
    scan("CUPTI_ACTIVITY_KIND_MEMSET",
         {"start", "end", "globalPid", "deviceId", "streamId", "correlationId"},
         [&](const Row& row) { add_work(row, "Memset", false); });
  }

  // The table has the driver's calls too.
  void read_calls() {
    scan("CUPTI_ACTIVITY_KIND_RUNTIME", {"start", "end", "globalTid", "nameId", "correlationId"},
         [&](const Row& row) {
           const Count thread = row.integer(2).value_or(0);
           const auto process = processes_.find(thread >> id_bits);
           if (process == processes_.end()) return;
           ProfiledEvent& call = process->second.calls.emplace_back(timed(row));
           call.name = trace_.add_text(unversioned(string_at(row, 3)));
           call.lane = trace_.add_text(fmt::format("thread {}", thread & id_mask));
           call.correlation = row.integer(4).value_or(-1);
         });
  }

  // A process numbers only the GPUs that it may see, and a table maps those to the machine's.
  void read_card() {
    if (!first_gpu_) return;
    Count gpu = first_gpu_->second;
    file_.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const Row& row) {
      if (row.integer(0) == first_gpu_->first && row.integer(1) == first_gpu_->second)
        gpu = row.integer(2).value_or(gpu);
    });
    std::optional<CardFacts> card;
    file_.scan("TARGET_INFO_GPU", {"id", "name", "totalMemory", "smCount", "clockRate"},
               [&](const Row& row) {
                 if (card && row.integer(0) != gpu) return;
                 card = {std::string(row.text(1)), Bytes(as_double(row.integer(2).value_or(0))),
                         row.integer(3).value_or(0), Hertz(as_double(row.integer(4).value_or(0)))};
               });
    if (card) note_card(*card, trace_);
  }

  std::string name_;
  SqliteFile file_;
  NanosecondClock& clock_;
  Trace& trace_;
  Count epoch_ = 0;
  std::unordered_map<Count, std::string> strings_;
  std::map<Count, ProcessProfile> processes_;
  std::optional<std::pair<Count, Count>> first_gpu_;  // the process, and its number for the GPU
  std::string_view table_;
  Count row_ = 0;
};

}  // namespace

std::vector<RankProfile> read_nsys_export(ByteStream& stream, std::string start,
                                          NanosecondClock& clock, Trace& trace) {
  return ExportReader(stream, std::move(start), clock, trace).read();
}

}  // namespace rooftile
