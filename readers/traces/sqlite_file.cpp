#include "readers/traces/sqlite_file.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>
#include <fstream>

#include "base/core/error.h"
#include "base/core/interrupt.h"
#include "base/text/text.h"
#include "readers/traces/trace_formats.h"

namespace rooftile {
namespace {

constexpr Bytes largest_in_memory = gibibyte;
constexpr int longest_value = 64 << 20;
constexpr Count most_rows = Count{1} << 25;
constexpr Count rows_between_polls = 1 << 16;

// The URI under which SQLite reads the file in place, without locks or a journal. Empty for a file
// that has to be read as a stream.
std::string uri_of(const std::string& name) {
  std::error_code unknown;
  const std::filesystem::path file = std::filesystem::canonical(name, unknown);
  if (unknown || !std::filesystem::is_regular_file(file, unknown)) return "";
  std::string magic(sqlite_magic.size(), ' ');
  std::ifstream(file, std::ios::binary).read(magic.data(), std::ssize(magic));
  if (magic != sqlite_magic) return "";
  const std::string escaped =
      replace_all(replace_all(replace_all(file, "%", "%25"), "?", "%3f"), "#", "%23");
  return "file:" + escaped + "?immutable=1";
}

}  // namespace

std::optional<Count> SqliteFile::Row::integer(int column) const {
  const int type = sqlite3_column_type(statement_, column);
  if (type == SQLITE_INTEGER) return sqlite3_column_int64(statement_, column);
  if (type != SQLITE_FLOAT) return std::nullopt;
  // A table that went through a data frame has floats in every column with a NULL.
  const double value = sqlite3_column_double(statement_, column);
  if (std::abs(value) >= 9e18 || value != std::floor(value)) return std::nullopt;
  return std::llround(value);
}

std::string_view SqliteFile::Row::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text != nullptr ? text : "";
}

SqliteFile::SqliteFile(ByteStream& stream, std::string start)
    : name_(stream.name()), handle_(nullptr, sqlite3_close_v2) {
  const std::string uri = uri_of(name_);
  if (uri.empty()) bytes_ = rest_of_stream(stream, std::move(start), largest_in_memory);
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(uri.empty() ? ":memory:" : uri.c_str(), &opened,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) fail();
  if (uri.empty()) {
    // These two bytes of the header ask for a write-ahead log, which memory cannot have.
    if (bytes_.size() >= 20) bytes_[18] = bytes_[19] = 1;
    if (sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(bytes_.data()),
                            std::ssize(bytes_), std::ssize(bytes_),
                            SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
      fail();
  }
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA})
    sqlite3_db_config(opened, feature, 0, nullptr);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_drop_modules(opened, nullptr);
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, longest_value);
  query("PRAGMA cell_size_check = ON", [](const Row& /*row*/) {});
  query("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0",
        [&](const Row& row) { tables_.emplace(row.text(0)); });
}

void SqliteFile::scan(std::string_view table, std::initializer_list<std::string_view> columns,
                      const std::function<void(const Row&)>& visit) {
  if (!tables_.contains(table)) return;
  // This list leaves out computed columns.
  std::set<std::string> stored;
  query(fmt::format("PRAGMA table_info([{}])", table),
        [&](const Row& row) { stored.insert(lower(row.text(1))); });
  std::vector<std::string> selected;
  for (const std::string_view column : columns)
    selected.push_back(stored.contains(lower(column)) ? fmt::format("[{}]", column) : "NULL");
  query(fmt::format("SELECT count(*) FROM [{}]", table), [&](const Row& row) {
    if (row.integer(0) > most_rows)
      throw InputError(
          name_, fmt::format("has more than {} rows in {}; profile fewer steps", most_rows, table));
  });
  query(fmt::format("SELECT {} FROM [{}] NOT INDEXED", fmt::join(selected, ", "), table), visit);
}

void SqliteFile::query(const std::string& sql, const std::function<void(const Row&)>& visit) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  for (Count rows = 1;; ++rows) {
    const int status = sqlite3_step(prepared);
    if (status == SQLITE_DONE) return;
    if (status != SQLITE_ROW) fail();
    if (rows > most_rows) throw InputError(name_, "is damaged: one of its tables has no end");
    if (rows % rows_between_polls == 0) poll_interrupt();
    visit(Row(prepared));
  }
}

void SqliteFile::fail() const {
  throw InputError(name_, fmt::format("is an SQLite database that is cut short or damaged: {}",
                                      in_quotes(sqlite3_errmsg(handle_.get()))));
}

}  // namespace rooftile
