#include "readers/traces/read_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/core/error.h"
#include "base/files/file_watch.h"
#include "base/tables/csv.h"
#include "base/text/quantity_text.h"
#include "base/text/text.h"
#include "readers/traces/chakra.h"
#include "readers/traces/graph_file.h"
#include "readers/traces/kineto_events.h"
#include "readers/traces/nsys_export.h"
#include "readers/traces/profile_graph.h"
#include "readers/traces/profile_kernels.h"
#include "readers/traces/rocprof_results.h"
#include "readers/traces/trace_formats.h"

namespace rooftile {
namespace {

namespace fs = std::filesystem;

// The last number in "prefix.3.et" or "rank-3.json.gz".
std::optional<GraphIndex> rank_in(const fs::path& file) {
  const std::string name = file.filename();
  const std::size_t last = name.find_last_of("0123456789");
  if (last == std::string::npos) return std::nullopt;
  const std::size_t first = name.find_last_not_of("0123456789", last) + 1;
  GraphIndex rank = 0;
  const bool in_range =
      std::from_chars(&name[first], &name[last] + 1, rank).ec == std::errc() && rank < (1 << 20);
  return in_range ? std::optional(rank) : std::nullopt;
}

std::vector<fs::path> files_of(const fs::path& path) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  if (!is_folder && fs::exists(path, ignored)) return {path};
  const std::string prefix = is_folder ? "" : path.filename().string() + ".";
  std::vector<fs::path> files;
  std::vector<fs::path> others;
  const fs::path folder = is_folder ? path : path.parent_path();
  note_reading(folder.empty() ? "." : folder);
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string name = entry.path().filename();
    const std::string plain = lower(name.ends_with(".gz") ? name.substr(0, name.size() - 3) : name);
    if (!name.starts_with(prefix) || name.starts_with('.')) continue;
    if (plain.ends_with(".et") || (is_folder && plain.ends_with(".json"))) {
      files.push_back(entry.path());
    } else if (is_folder && entry.is_regular_file(ignored)) {
      others.push_back(entry.path());
    }
  }
  // Chakra's files can have their groups' JSON, or the profiles that they came from, beside them.
  const auto is_chakra = [](const fs::path& file) {
    return contains(lower(file.filename().string()) + ".", ".et.");
  };
  if (std::ranges::any_of(files, is_chakra)) {
    std::erase_if(files, std::not_fn(is_chakra));
  } else if (std::ranges::any_of(files, is_profiler_trace)) {
    std::erase_if(files,
                  [](const fs::path& file) { return !rank_in(file) && !is_profiler_trace(file); });
  } else if (std::ranges::any_of(others, is_profiler_trace)) {
    files.clear();
    std::ranges::copy_if(others, std::back_inserter(files), is_profiler_trace);
  }
  if (files.empty() && is_folder) {
    std::ranges::sort(others);
    for (const fs::path& file : others) refuse_unread_format(file, "");
    throw InputError(path, "holds no .json, .json.gz, .sqlite or .et file of a trace");
  }
  if (files.empty()) return {path};
  std::ranges::sort(files, {}, [](const fs::path& file) { return std::pair(rank_in(file), file); });
  return files;
}

class TraceReader {
 public:
  explicit TraceReader(const fs::path& path) { trace_.file = path; }

  Trace read(const std::vector<fs::path>& files) && {
    for (const fs::path& file : files) {
      ByteStream stream(file);
      std::string start;
      stream.read_into(start);
      const std::string head = start.substr(0, telling_bytes);
      try {
        const TraceFormat own = format_of(stream, start);
        if (own == TraceFormat::graph && files.size() == 1)
          return read_graph(stream, std::move(start));
        if (own == TraceFormat::graph || own != format_.value_or(own))
          throw InputError(file, "is not a trace of the same kind as the others in its folder");
        format_ = own;
        read_ranks(stream, std::move(start), files.size() > 1);
      } catch (const InputError&) {
        refuse_unread_format(file, head);
        throw;
      }
    }
    trace_.counts.set_format(std::string(name_of(*format_)));
    format_ == TraceFormat::chakra ? chakra_.finish() : finish_profiles(files.size() > 1);
    return std::move(trace_);
  }

 private:
  static Trace read_graph(ByteStream& stream, std::string start) {
    std::optional<Trace> trace =
        parse_graph(text_of_stream(stream, std::move(start), largest_table), stream.name());
    if (trace) return std::move(*trace);
    throw InputError(stream.name(), std::string(no_known_format));
  }

  void read_ranks(ByteStream& stream, std::string start, bool has_others) {
    const fs::path file = stream.name();
    const auto next = [&] { return static_cast<GraphIndex>(ranks_.size()); };
    const GraphIndex listed = rank_in(file).value_or(next());
    if (format_ == TraceFormat::chakra)
      return chakra_.add_rank(stream, std::move(start), claim(listed, file));
    if (format_ == TraceFormat::pytorch)
      return add_rank(read_profile(stream, std::move(start), origin_, trace_),
                      has_others ? listed : 0, file);
    // These profilers know no ranks, and the number in a file's name is often a process's id.
    const auto read_file = format_ == TraceFormat::nsys ? read_nsys_export : read_rocprof_results;
    for (RankProfile& profile : read_file(stream, std::move(start), clock_, trace_))
      add_rank(std::move(profile), next(), file);
  }

  GraphIndex claim(GraphIndex rank, const fs::path& file) {
    const auto [entry, fresh] = ranks_.emplace(rank, file);
    if (fresh) return rank;
    throw InputError(
        file, fmt::format("is of rank {}, as {} is; keep one recording of each rank in the folder",
                          rank, entry->second.filename().string()));
  }

  [[noreturn]] void refuse_no_kernels(const fs::path& file) const {
    throw InputError(file, fmt::format("has no GPU kernels; profile with {}",
                                       format_ == TraceFormat::nsys ? "nsys profile --trace=cuda"
                                       : format_ == TraceFormat::rocprof
                                           ? "rocprofv3 --kernel-trace"
                                           : "ProfilerActivity.CUDA among the activities"));
  }

  void add_rank(RankProfile profile, GraphIndex listed, const fs::path& file) {
    std::vector<std::pair<Seconds, Seconds>> spans;
    for (const GpuEvent& work : profile.work) {
      if (work.is_kernel) spans.emplace_back(work.start, work.end);
    }
    if (spans.empty()) refuse_no_kernels(file);
    lacks_calls_ |= profile.calls.empty();
    std::sort(spans.begin(), spans.end());
    Seconds until = spans.front().first;
    for (const auto& [start, end] : spans) {
      const Seconds fresh = std::max(end, until) - std::max(start, until);
      trace_.counts.set_kernel_union_us(trace_.counts.kernel_union_us() + fresh / microsecond);
      until = std::max(until, end);
    }
    kernel_spans_.emplace_back(spans.front().first, until);
    const GraphIndex rank = claim(profile.rank.value_or(listed), file);
    starts_.push_back(add_profile(std::move(profile), rank, trace_));
  }

  // Throws if one rank's kernels begin long after the others' have ended, since the gap would count
  // as the job's time. A short gap is allowed: ranks may work in turn.
  void refuse_ranks_apart() {
    std::sort(kernel_spans_.begin(), kernel_spans_.end());
    Seconds longest;
    for (const auto& [start, end] : kernel_spans_) longest = std::max(longest, end - start);
    Seconds until = kernel_spans_.front().second;
    for (const auto& [start, end] : kernel_spans_) {
      if (start - until > std::max(longest, millisecond)) {
        throw InputError(trace_.file,
                         fmt::format("one rank's kernels begin {} after the others' have ended, so "
                                     "their clocks differ or they are of different runs; name one "
                                     "rank's file",
                                     to_text(start - until)));
      }
      until = std::max(until, end);
    }
  }

  void finish_profiles(bool has_several_clocks) {
    if (starts_.empty()) refuse_no_kernels(trace_.file);
    auto [first, last] = kernel_spans_.front();
    Seconds earliest = starts_.front().second;
    for (std::size_t at = 0; at < starts_.size(); ++at) {
      first = std::min(first, kernel_spans_[at].first);
      last = std::max(last, kernel_spans_[at].second);
      earliest = std::min(earliest, starts_[at].second);
    }
    trace_.recorded_span = last - first;
    // The ranks' hosts began as far apart as their clocks say.
    for (const auto& [node, start] : starts_) trace_.nodes[node].recorded = start - earliest;
    if (has_several_clocks) refuse_ranks_apart();
    if (lacks_calls_) {
      trace_.warnings.push_back(fmt::format(
          "the trace has none of the host's calls, so the gaps between kernels last as long on "
          "any device{}",
          format_ == TraceFormat::rocprof ? "; rocprofv3 --hip-runtime-trace records them" : ""));
    }
    keep_matching_rendezvous(trace_);
  }

  Trace trace_;
  ChakraReader chakra_{trace_};
  std::map<GraphIndex, fs::path> ranks_;
  std::optional<TraceFormat> format_;
  std::optional<double> origin_;
  NanosecondClock clock_;
  bool lacks_calls_ = false;
  std::vector<std::pair<GraphIndex, Seconds>> starts_;
  std::vector<std::pair<Seconds, Seconds>> kernel_spans_;
};

}  // namespace

Trace read_trace(const fs::path& path) { return TraceReader(path).read(files_of(path)); }

bool is_profiler_trace(const fs::path& file) {
  const std::string name = lower(file.filename().string());
  const auto ends_with = [&](const char* ending) { return name.ends_with(ending); };
  if (std::ranges::none_of(std::array{".json", ".gz", ".sqlite", ".sqlite3", ".db"}, ends_with))
    return false;
  ByteStream stream(file);
  std::string start;
  stream.read_into(start);
  const TraceFormat format = format_of(stream, start);
  if (format == TraceFormat::nsys) return contains(start, "StringIds");
  return format == TraceFormat::rocprof ||
         (format == TraceFormat::pytorch &&
          (contains(start, "\"traceEvents\"") || contains(start, "\"ph\"")));
}

}  // namespace rooftile
