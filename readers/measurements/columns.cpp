#include "readers/measurements/columns.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "readers/measurements/column_rules.h"
#include "readers/measurements/measurements.h"
#include "scenario/vocabulary.h"

namespace rooftile {
namespace {

constexpr std::array<std::string_view, 8> conditions = {
    "implementation", "mbarriers", "spread_us",       "samples",
    "clock_mhz",      "power_w",   "failed_requests", "tokens_per_s_per_gpu"};
constexpr std::array<std::string_view, 15> details = {
    "ttft_p50_ms",    "ttft_p90_ms",    "ttft_p99_ms", "tpot_p50_ms",     "tpot_p90_ms",
    "tpot_p99_ms",    "itl_p50_ms",     "itl_p90_ms",  "itl_p99_ms",      "latency_p50_ms",
    "latency_p90_ms", "latency_p99_ms", "weights_gib", "kv_capacity_gib", "kv_cache_tokens"};
// kernels/measure described each kernel's design with these, before it saved the code.
constexpr std::array<std::string_view, 5> retired = {"prefetch", "overlapped", "specialized",
                                                     "bulk_copies", "persistent"};

std::vector<std::string> server_columns() {
  std::vector<std::string> columns = {"ttft_ms", "tpot_ms", "latency_ms", "output_tokens_per_s",
                                      "gpu_power_w"};
  columns.insert(columns.end(), details.begin(), details.end());
  return columns;
}

}  // namespace

const std::vector<std::string>& measured_columns(std::string_view command) {
  static const std::map<std::string_view, std::vector<std::string>> columns = {
      {"kernel", {"time_us"}},
      {"replay", {"span_us"}},
      {"train", {"step_time_s", "peak_memory_gib", "needed_memory_gib"}},
      {"infer", server_columns()},
      {"serve", server_columns()}};
  return columns.at(command);
}

const std::vector<std::string>& known_columns() {
  static const std::vector<std::string> columns = [] {
    std::vector<std::string> all = {"version", "card"};
    for (const Field* field : scenario_fields()) all.push_back(field->name());
    for (const std::string& command : scenario_commands()) {
      all.insert(all.end(), measured_columns(command).begin(), measured_columns(command).end());
    }
    all.insert(all.end(), conditions.begin(), conditions.end());
    return all;
  }();
  return columns;
}

bool is_known_column(const std::string& column) {
  return std::ranges::count(known_columns(), column) > 0;
}

bool is_measured_column(const std::string& column) {
  static const std::set<std::string> measured = [] {
    std::set<std::string> all;
    for (const std::string& command : scenario_commands())
      all.insert(measured_columns(command).begin(), measured_columns(command).end());
    return all;
  }();
  return measured.contains(column);
}

bool is_detail(const std::string& column) { return std::ranges::count(details, column) > 0; }

bool gives_column(const CsvTable& table, const std::string& measured) {
  return std::ranges::any_of(table.columns, [&](const std::string& column) {
    return std::ranges::count(rules_for(column), measured, &ColumnRule::field) > 0;
  });
}

bool is_condition(const std::string& column) { return std::ranges::count(conditions, column) > 0; }

bool is_retired_column(const std::string& column) {
  return std::ranges::count(retired, column) > 0;
}

const Field* scenario_field(const std::string& column) {
  return schema::Scenario::descriptor()->FindFieldByName(column);
}

bool is_numeric_column(const std::string& column) {
  return column == "version" || numbers_in_column(column) != Numbers::none;
}

std::string command_of(const std::vector<std::string>& columns) {
  // Our own fields decide, then measured columns, then other tools' settings.
  std::map<std::string, std::array<int, 3>> votes;
  for (const std::string& column : columns) {
    std::vector<std::string> users = commands_with(column);
    // A column that only serve or only replay takes decides at once. A shared one counts for the
    // other command.
    for (const std::string rare : {"serve", "replay"}) {
      if (users == std::vector{rare}) return rare;
      std::erase(users, rare);
    }
    if (users.size() != 1) continue;
    const bool is_measured = is_measured_column(rules_for(column).back()->field);
    ++votes[users[0]][is_measured ? 1 : is_known_column(column) ? 0 : 2];
  }
  const auto most = std::ranges::max_element(votes, {}, [](auto& vote) { return vote.second; });
  return most != votes.end() ? most->first : "";
}

}  // namespace rooftile
