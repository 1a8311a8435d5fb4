#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/files/byte_stream.h"

namespace rooftile {

struct JsonPiece {
  // The keys that lead to it, with * for an item of a list: "/traceEvents/*". The root's is empty.
  std::string_view path;
  std::string_view text;  // with `json_padding` readable bytes after it
  Count line = 0;
};

inline constexpr std::size_t json_padding = 64;

// Streams a JSON file of any size in little memory. `enters` is asked about each object or list as
// it opens, with only the bracket as its text. One that it declines goes to `each` whole. `start`
// is what has been read already.
void split_json(ByteStream& stream, std::string start,
                const std::function<bool(const JsonPiece&)>& enters,
                const std::function<void(const JsonPiece&)>& each);

}  // namespace rooftile
