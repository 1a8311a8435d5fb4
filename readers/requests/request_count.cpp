#include "readers/requests/request_count.h"

#include <fmt/format.h>

#include <cctype>
#include <optional>
#include <utility>

#include "base/core/error.h"
#include "base/files/byte_stream.h"

namespace rooftile {
namespace {

// Counts a table's lines that are not blank, or JSON's outermost objects, outside of quotes.
class RecordCounter {
 public:
  void read(unsigned char byte) {
    // A byte-order mark and UTF-16's zeros say nothing of the structure.
    if (byte == 0 || byte >= 0x80 || std::exchange(is_escaped_, false)) return;
    if (!is_json_ && std::isspace(byte) == 0) is_json_ = byte == '{' || byte == '[';
    if (byte == '"') is_quoted_ = !is_quoted_;
    if (is_json_.value_or(false)) {
      read_json(byte);
    } else if (!is_quoted_ && (byte == '\n' || byte == '\r')) {
      records += std::exchange(has_text_, false) ? 1 : 0;
    } else if (std::isalnum(byte) != 0) {
      has_text_ = true;
    }
  }

  Count records = 0;

 private:
  void read_json(unsigned char byte) {
    if (is_quoted_) {
      is_escaped_ = byte == '\\';
    } else if (byte == '{') {
      records += depth_++ == 0 ? 1 : 0;
    } else if (byte == '}') {
      --depth_;
    }
  }

  std::optional<bool> is_json_;
  bool is_quoted_ = false;
  bool is_escaped_ = false;
  bool has_text_ = false;
  Count depth_ = 0;
};

}  // namespace

void refuse_long_trace(const std::filesystem::path& file, Count most) {
  // A table's header and comments are lines too. The exact count comes when it is parsed.
  constexpr Count other_lines = 100;
  // A record takes a few bytes, so a smaller file cannot be too long.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(file, unknown) ||
      std::cmp_less(std::filesystem::file_size(file, unknown), most))
    return;
  RecordCounter counter;
  ByteStream stream(file);
  for (std::string piece; stream.read_into(piece); piece.clear()) {
    for (const unsigned char byte : piece) counter.read(byte);
    if (counter.records > most + other_lines)
      throw InputError(file, fmt::format("a trace may have {} requests; cut it", most));
  }
}

}  // namespace rooftile
