#include "app/report/replay_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/report/layout.h"
#include "base/text/quantity_text.h"

namespace rooftile {
namespace {

constexpr int most_operators = 12;
// Without recorded times, the names take the room of the columns that compare with them.
constexpr std::size_t widest_compared_name = 50;
constexpr std::size_t widest_lone_name = 80;

std::string time_text(double microseconds) {
  return microseconds > 0 ? to_text(microseconds * microsecond) : "-";
}

Cells cells_of(const schema::ReplayedKernels& line, bool is_recorded) {
  const std::size_t widest_name = is_recorded ? widest_compared_name : widest_lone_name;
  std::string name = line.name().starts_with("aten::") ? line.name().substr(6) : line.name();
  if (line.has_shape()) name += line.shape().substr(line.shape().find(' '));
  if (name.size() > widest_name) {
    const std::size_t space = name.rfind(' ', widest_name - 2);
    name = name.substr(0, std::min(space, widest_name - 2)) + "..";
  }
  const bool compares = line.recorded_time_us() > 0;
  return {"  " + name,
          count_text(line.kernels()),
          is_recorded ? time_text(line.recorded_time_us()) : "",
          time_text(line.time_us()),
          compares ? fmt::format("{:.2f}", line.time_us() / line.recorded_time_us()) : "",
          line.has_model_time_us()
              ? fmt::format("{:.2f}", line.model_time_us() / line.recorded_time_us())
              : "",
          is_recorded ? line.treatment() : ""};
}

std::string model_text(const schema::Result& result) {
  std::vector<std::string> parts;
  if (result.has_model_match()) {
    const schema::ModelMatch& match = result.model_match();
    parts.push_back(fmt::format("{} decode pass{} of {}", count_text(match.passes()),
                                match.passes() > 1 ? "es" : "", result.scenario().model()));
    parts.push_back(fmt::format("{} kernels matched, with {} of the recorded time",
                                count_text(match.kernels()), percent_text(match.matched_share())));
    if (!match.unmatched_operators().empty())
      parts.push_back(
          fmt::format("not matched: {}", fmt::join(match.unmatched_operators(), " and ")));
  }
  if (result.has_model_ratio())
    parts.push_back(
        fmt::format("by itself it gives {:.2f} of the recorded time of the kernels with shapes",
                    result.model_ratio()));
  return parts.empty() ? "" : listing("Model", parts);
}

}  // namespace

std::string replay_text(const schema::Result& result) {
  const bool is_recorded = result.recorded_time_us() > 0;
  std::vector<Cells> rows = {{"Kernels", "calls", is_recorded ? "recorded" : "", "predicted",
                              is_recorded ? "ratio" : "", result.has_model_ratio() ? "model" : "",
                              ""}};
  for (const schema::ReplayedKernels& family : result.families())
    rows.push_back(cells_of(family, is_recorded));
  rows.push_back({"Longest operators", "", "", "", "", "", ""});
  for (int at = 0; at < std::min(most_operators, result.operators_size()); ++at)
    rows.push_back(cells_of(result.operators(at), is_recorded));
  std::vector<std::string> recorded = {
      fmt::format("{} kernels on {} rank{}", count_text(result.kernel_count()), result.ranks_size(),
                  result.ranks_size() > 1 ? "s" : "")};
  if (is_recorded) recorded.push_back("recorded as " + time_text(result.recorded_time_us()));
  if (result.has_recorded_span_us())
    recorded.push_back("over a span of " + time_text(result.recorded_span_us()));
  std::vector<std::string> shares = {
      percent_text(result.simulated_share()) + " simulated from shapes",
      percent_text(result.scaled_share()) + " scaled from the recording",
      "no kernel runs for " + percent_text(result.idle_share()) + " of the span"};
  if (result.has_peer_wait_us())
    shares.push_back("collectives wait " + time_text(result.peer_wait_us()) +
                     " for peers, as recorded");
  return table_text(rows, "lrrrrrl", 0) + "\n" + listing("Trace", recorded) +
         listing("Time", shares) + model_text(result);
}

}  // namespace rooftile
