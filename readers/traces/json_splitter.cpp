#include "readers/traces/json_splitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/core/error.h"
#include "base/text/quantity_text.h"

namespace rooftile {
namespace {

constexpr Bytes largest_piece = 64 * mebibyte;
constexpr int deepest_nesting = 64;
constexpr std::size_t none = std::string::npos;

constexpr std::array<bool, 256> structural = [] {
  std::array<bool, 256> table{};
  for (const unsigned char c : std::string_view("\"{}[]\n")) table[c] = true;
  return table;
}();

class Splitter {
 public:
  Splitter(ByteStream& stream, std::string start,
           const std::function<bool(const JsonPiece&)>& enters,
           const std::function<void(const JsonPiece&)>& each)
      : stream_(stream), buffer_(std::move(start)), enters_(enters), each_(each) {}

  void run() && {
    do {
      const std::size_t size = buffer_.size();
      buffer_.append(json_padding, ' ');
      scan(size);
      buffer_.resize(size);
      const std::size_t done = std::min(at_, piece_);
      buffer_.erase(0, done);
      at_ -= done;
      if (piece_ != none) piece_ -= done;
      if (Bytes(buffer_.size()) > largest_piece)
        refuse("has one value of over " + to_text(largest_piece));
    } while (stream_.read_into(buffer_));
    if (depth_ > 0) refuse("is cut short: it ends inside an object or a list");
  }

 private:
  struct Entered {
    std::size_t path_length = 0;
    bool is_list = false;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(fmt::format("{}:{}", stream_.name(), line_), cause);
  }

  // The closing quote of the string that opens at `at_`.
  [[nodiscard]] std::size_t string_end(std::size_t size) const {
    const char* data = buffer_.data();
    for (std::size_t from = at_ + 1;;) {
      const auto* quote = static_cast<const char*>(std::memchr(data + from, '"', size - from));
      if (quote == nullptr) return none;
      std::size_t slashes = 0;
      while (*(quote - 1 - slashes) == '\\') ++slashes;
      from = quote - data + 1;
      if (slashes % 2 == 0) return from - 1;
    }
  }

  void scan(std::size_t size) {
    for (; at_ < size; ++at_) {
      const char c = buffer_[at_];
      if (!structural[static_cast<unsigned char>(c)]) continue;
      if (c == '"') {
        const std::size_t end = string_end(size);
        if (end == none) return;
        if (piece_ == none) key_ = buffer_.substr(at_ + 1, end - at_ - 1);
        at_ = end;
      } else if (c == '\n') {
        ++line_;
      } else if (c == '{' || c == '[') {
        open(c);
      } else {
        close();
      }
    }
  }

  void open(char bracket) {
    if (depth_ == 0 && std::exchange(begun_, true))
      refuse("a second JSON document begins here; keep each trace in a file of its own");
    if (++depth_ > deepest_nesting)
      refuse(fmt::format("is nested more than {} deep", deepest_nesting));
    if (piece_ != none) return;
    if (!entered_.empty()) {
      path_.resize(entered_.back().path_length);
      // A slash in a key would read as a step down.
      std::ranges::replace(key_, '/', ' ');
      path_.append("/").append(entered_.back().is_list ? "*" : key_.c_str());
    }
    if (enters_({path_, std::string_view(&bracket, 1), line_}))
      return entered_.push_back({path_.size(), bracket == '['});
    piece_ = at_;
    piece_depth_ = depth_;
    piece_line_ = line_;
  }

  void close() {
    if (depth_ == 0) refuse("is not JSON: a bracket closes nothing");
    if (piece_ == none) {
      entered_.pop_back();
    } else if (depth_ == piece_depth_) {
      each_({path_, std::string_view(buffer_).substr(piece_, at_ + 1 - piece_), piece_line_});
      piece_ = none;
    }
    --depth_;
  }

  ByteStream& stream_;
  std::string buffer_;
  const std::function<bool(const JsonPiece&)>& enters_;
  const std::function<void(const JsonPiece&)>& each_;
  std::size_t at_ = 0;
  Count line_ = 1;
  int depth_ = 0;
  bool begun_ = false;
  std::vector<Entered> entered_;
  std::string path_;
  std::string key_;
  std::size_t piece_ = none;
  int piece_depth_ = 0;
  Count piece_line_ = 0;
};

}  // namespace

void split_json(ByteStream& stream, std::string start,
                const std::function<bool(const JsonPiece&)>& enters,
                const std::function<void(const JsonPiece&)>& each) {
  Splitter(stream, std::move(start), enters, each).run();
}

}  // namespace rooftile
