#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string_view>

#include "base/files/byte_stream.h"

struct sqlite3;
struct sqlite3_stmt;

namespace rooftile {

inline constexpr std::string_view sqlite_magic = "SQLite format 3";

// A database that anyone may have written. It is never changed or locked, and only its stored
// tables are read: no view, trigger, virtual table or computed column runs.
class SqliteFile {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    // Empty unless the cell holds a whole number.
    [[nodiscard]] std::optional<Count> integer(int column) const;
    [[nodiscard]] std::string_view text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // `start` is what has been read of the stream. A gzipped file or a pipe is held in memory.
  SqliteFile(ByteStream& stream, std::string start);

  [[nodiscard]] const std::set<std::string, std::less<>>& tables() const { return tables_; }
  // Visits each row of the table, if there is one. A column that it lacks is NULL.
  void scan(std::string_view table, std::initializer_list<std::string_view> columns,
            const std::function<void(const Row&)>& visit);

 private:
  void query(const std::string& sql, const std::function<void(const Row&)>& visit);
  [[noreturn]] void fail() const;

  std::string name_;
  std::string bytes_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::set<std::string, std::less<>> tables_;
};

}  // namespace rooftile
