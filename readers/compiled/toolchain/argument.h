#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "readers/compiled/launch.h"

// The NAME=VALUE of --arg. Its lists are all in square brackets, which no shell needs quoted, and
// inside which a list of arguments is not split.
namespace rooftile::compiled {

struct ElementType {
  enum class Kind { real, signed_integer, unsigned_integer };

  std::string_view name;
  std::string_view triton_name;
  std::string_view other_names;  // between spaces
  int bytes = 1;
  Kind kind = Kind::real;
};

// Wide enough for both int64 and uint64.
struct Integer {
  Word bits = 0;
  bool is_negative = false;

  // Whether so many bytes hold it, as either a signed or an unsigned number.
  [[nodiscard]] bool fits(std::size_t bytes) const;
};

// Such as bf16[4096,64]:strides[192,1]:in[qkv,64]:block[128,64], or int32[8]:range.
struct ArrayArgument {
  const ElementType* type = nullptr;
  std::vector<Count> shape;
  std::vector<Count> strides;  // in elements; row-major unless given
  std::vector<Count> block;    // makes it a tensor descriptor
  std::string owner;           // the argument in whose memory it lies; may be itself, or empty
  Count offset = 0;            // in that, in its own elements
  std::vector<Count> values;

  // From its first element to the end of its last.
  [[nodiscard]] Bytes span() const;
};

struct Argument {
  std::string name;
  std::string text;  // of the value
  // Anything that is neither a number nor an array is a word, such as None or tl.float16.
  std::variant<std::string, bool, Integer, double, ArrayArgument> value;

  [[nodiscard]] std::string place() const { return "--arg " + name; }
};

// Reads the file of values, if the argument names one.
Argument parse_argument(std::string_view name_and_value);
// Also refuses a name that is given twice.
std::vector<Argument> parse_arguments(std::span<const std::string> items);

// Parts of NAME=VALUE, for callers that edit a list of arguments. The file's name ends the text,
// and is empty if there is none.
std::string_view argument_name(std::string_view name_and_value);
std::string_view values_file(std::string_view name_and_value);

}  // namespace rooftile::compiled
