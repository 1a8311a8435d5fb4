#include "readers/results/json_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "base/core/error.h"
#include "base/text/text.h"
#include "readers/results/results.h"

namespace rooftile::results {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_values = 2'000'000;
constexpr std::size_t longest_text = 1024;  // of a path or a value that is kept
constexpr Count kept_items = 4;
// Stands for Python's Infinity, which JSON lacks.
constexpr std::string_view huge_number = "1e308";

std::string as_standard_json(std::string_view text) {
  std::string json(text);
  for (const char before : std::string_view(":,[ -")) {
    json = replace_all(std::move(json), fmt::format("{}Infinity", before),
                       fmt::format("{}{}", before, huge_number));
    json =
        replace_all(std::move(json), fmt::format("{}NaN", before), fmt::format("{}null", before));
  }
  return json;
}

// Takes the parser's events, so that the lists of every token's time are never stored.
class Flattener : public nlohmann::json_sax<nlohmann::json> {
 public:
  Flattener(const std::string& json, const std::string& file)
      : json_(json), stream_(json), file_(file) {}

  std::vector<JsonRecord> read() && {
    while (!(stream_ >> std::ws).eof() &&
           nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json, false)) {
    }
    return std::move(records_);
  }

  bool null() override { return add(""); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add_number(as_double(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add_number(as_double(value)); }
  bool number_float(number_float_t value, const string_t& text) override {
    return text == huge_number ? add("inf") : add_number(value);
  }
  bool string(string_t& value) override { return add(trim(value)); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(string_t& name) override {
    key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override {
    if (levels_.empty()) {
      records_.push_back({.line = line()});
      check_run_count(records_.size(), file_);
    }
    return open(false);
  }
  bool end_object() override {
    levels_.pop_back();
    return true;
  }
  // A list around the records is no level of theirs.
  bool start_array(std::size_t /*size*/) override { return levels_.empty() || open(true); }
  bool end_array() override {
    if (levels_.empty()) return true;
    if (const Level& list = levels_.back(); list.prefix && list.numbers > 0) {
      const double mean = list.sum / list.numbers;
      Facts& facts = records_.back().facts;
      facts.set(*list.prefix + "mean", mean);
      facts.set(*list.prefix + "deviation",
                std::sqrt(std::max(0.0, list.squares / list.numbers - mean * mean)));
    }
    return end_object();
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (levels_.empty()) records_.emplace_back();
    const bool is_cut = offset() == json_.size() &&
                        (!trim(json_).ends_with('}') || contains(error.what(), "end of input"));
    records_.back() = {
        .line = line(),
        .problem = is_cut ? "the JSON stops before its end, so the file was cut short"
                          : "this is not valid JSON; give the file as the tool wrote it"};
    return false;
  }

 private:
  struct Level {
    std::optional<std::string> prefix;  // absent where the values are not kept
    bool is_list = false;
    Count items = 0;
    double numbers = 0;
    double sum = 0;
    double squares = 0;
  };

  [[nodiscard]] std::size_t offset() const {
    return stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
  }

  // The line of the last character that was read.
  Count line() {
    const std::size_t last = std::max(counted_ + 1, offset()) - 1;
    line_ += std::ranges::count(std::string_view(json_).substr(counted_, last - counted_), '\n');
    counted_ = last;
    return line_;
  }

  // The path of the value that begins now, if it is kept.
  std::optional<std::string> next_path() {
    if (levels_.empty()) return std::nullopt;
    Level& level = levels_.back();
    const Count index = level.items++;
    if (!level.prefix || (level.is_list && index >= kept_items)) return std::nullopt;
    if (++values_ > most_values)
      throw InputError(file_, fmt::format("has more than the limit of {} values", most_values));
    std::string path = *level.prefix + (level.is_list ? std::to_string(index) : key_);
    return path.size() <= longest_text ? std::optional(std::move(path)) : std::nullopt;
  }

  bool open(bool is_list) {
    if (levels_.size() >= deepest_nesting) {
      throw InputError(fmt::format("{}:{}", file_, line()),
                       fmt::format("is nested more than {} deep", deepest_nesting));
    }
    std::optional<std::string> prefix = next_path();
    if (prefix) *prefix += '.';
    levels_.push_back({levels_.empty() ? "" : std::move(prefix), is_list});
    return true;
  }

  bool add(std::string_view text) {
    if (const auto path = next_path())
      records_.back().facts.set(*path, text.substr(0, longest_text));
    return true;
  }

  bool add_number(double value) {
    if (const auto path = next_path()) records_.back().facts.set(*path, value);
    if (levels_.empty()) return true;
    Level& level = levels_.back();
    level.numbers += 1;
    level.sum += value;
    level.squares += value * value;
    return true;
  }

  const std::string& json_;
  std::istringstream stream_;
  const std::string& file_;
  std::vector<JsonRecord> records_;
  std::vector<Level> levels_;
  std::string key_;
  std::size_t values_ = 0;
  std::size_t counted_ = 0;  // the offset up to which line_ has counted
  Count line_ = 1;
};

}  // namespace

std::vector<JsonRecord> json_records(std::string_view text, const std::string& file) {
  const std::string json = as_standard_json(text);
  return Flattener(json, file).read();
}

}  // namespace rooftile::results
