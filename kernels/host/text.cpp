#include "kernels/host/text.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace rooftile::measure {
namespace {

/// `names` follow the order of the enumeration.
template <class Enum, class... Names>
std::string pick(Enum value, const Names*... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

}  // namespace

std::string name(Dtype dtype) { return pick(dtype, "bf16", "fp16", "tf32", "fp32", "fp8", "int8"); }
std::string name(Layout layout) { return pick(layout, "nt", "nn", "tn"); }
std::string name(Instruction instruction) { return pick(instruction, "mma", "wgmma"); }
std::string name(RowwiseOp op) { return pick(op, "rmsnorm", "softmax", "silu_mul"); }
std::string name(CollectiveOp op) {
  return pick(op, "all_reduce", "all_gather", "reduce_scatter", "all_to_all");
}

std::string decimal(double value) {
  std::array<char, 32> buffer{};
  const auto written = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                     std::chars_format::general, 6);
  return {buffer.data(), written.ptr};
}

std::string slug(std::string_view text) {
  std::string result;
  bool after_gap = false;
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (std::isalnum(code) == 0) {
      after_gap = !result.empty();
      continue;
    }
    if (after_gap) {
      result += '-';
    }
    after_gap = false;
    result += static_cast<char>(std::tolower(code));
  }
  return result;
}

std::string csv_cell(std::string_view text) {
  if (text.find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::string result = "\"";
  for (const char character : text) {
    result.append(character == '"' ? 2 : 1, character);
  }
  return result + '"';
}

std::string json_string(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code < 0x20) {
      result += "\\u00";
      result += digits[code / 16];
      result += digits[code % 16];
    } else {
      result.append(character == '"' || character == '\\' ? 1 : 0, '\\');
      result += character;
    }
  }
  return result + '"';
}

std::string json_list(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    text += (text.empty() ? "" : ",") + item;
  }
  return "[" + text + "]";
}

std::string json_object(const std::vector<std::pair<std::string, std::string>>& members) {
  std::string text;
  for (const auto& [key, value] : members) {
    text += (text.empty() ? "" : ",") + json_string(key) + ":" + value;
  }
  return "{" + text + "}";
}

std::string hexadecimal(std::span<const std::byte> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : bytes) {
    text += digits[std::to_integer<std::size_t>(byte) / digits.size()];
    text += digits[std::to_integer<std::size_t>(byte) % digits.size()];
  }
  return text;
}

std::string digest(std::string_view text) {
  // This is 64-bit FNV-1a.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return hexadecimal(std::as_bytes(std::span(&hash, 1)));
}

std::string content_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace rooftile::measure
