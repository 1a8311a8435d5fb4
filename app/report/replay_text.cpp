#include "app/report/replay_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/report/layout.h"
#include "base/text/quantity_text.h"

namespace rooftile {
namespace {

constexpr int most_operators = 12;
// Without recorded times, the names take the room of the columns that compare with them.
constexpr std::size_t widest_compared_name = 54;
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
          is_recorded ? line.treatment() : ""};
}

}  // namespace

std::string replay_text(const schema::Result& result) {
  const bool is_recorded = result.recorded_time_us() > 0;
  std::vector<Cells> rows = {{"Kernels", "calls", is_recorded ? "recorded" : "", "predicted",
                              is_recorded ? "ratio" : "", ""}};
  for (const schema::ReplayedKernels& family : result.families())
    rows.push_back(cells_of(family, is_recorded));
  rows.push_back({"Longest operators", "", "", "", "", ""});
  for (int at = 0; at < std::min(most_operators, result.operators_size()); ++at)
    rows.push_back(cells_of(result.operators(at), is_recorded));
  std::vector<std::string> recorded = {
      fmt::format("{} kernels on {} rank{}", count_text(result.kernel_count()), result.ranks_size(),
                  result.ranks_size() > 1 ? "s" : "")};
  if (is_recorded) recorded.push_back("recorded as " + time_text(result.recorded_time_us()));
  if (result.has_recorded_span_us())
    recorded.push_back("over a span of " + time_text(result.recorded_span_us()));
  return table_text(rows, "lrrrrl", 0) + "\n" + listing("Trace", recorded) +
         listing("Time",
                 {percent_text(result.simulated_share()) + " simulated from shapes",
                  percent_text(result.scaled_share()) + " scaled from the recording",
                  "no kernel runs for " + percent_text(result.idle_share()) + " of the span"});
}

}  // namespace rooftile
