#include "readers/compiled/toolchain/array_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <random>

#include "base/core/error.h"
#include "base/files/file.h"
#include "base/text/encoding.h"
#include "base/text/text.h"

namespace rooftile::compiled {
namespace {

using Values = std::vector<Count>;

constexpr Bytes largest_values_file = 256 * mebibyte;
constexpr std::string_view npy_magic = "\x93NUMPY";

void check_count(Count count) {
  if (count > most_values)
    throw InputError(fmt::format("has more than the limit of {} values", most_values));
}

void fill_range(const Values& given, Values& values) {
  Count next = given[0];
  for (Count& value : values) {
    value = next;
    if (__builtin_add_overflow(next, given[1], &next))
      throw InputError("the range does not fit in 64 bits");
  }
}

// The standard fixes the engine's numbers, but not what std::shuffle or a distribution makes of
// them.
void fill_permutation(const Values& given, Values& values) {
  std::mt19937_64 engine(given[0]);
  std::iota(values.begin(), values.end(), 0);
  for (std::size_t left = values.size(); left > 1; --left)
    std::swap(values[left - 1], values[engine() % left]);
}

void fill_random(const Values& given, Values& values) {
  if (given[0] < 1) throw InputError("random draws from 0 to END - 1, so END must be at least 1");
  std::mt19937_64 engine(given[1]);
  for (Count& value : values) value = static_cast<Count>(engine() % given[0]);
}

struct Generator {
  std::string name;
  std::string_view usage;
  std::size_t required;
  Values defaults;
  void (*fill)(const Values& given, Values& values);
};

const std::array<Generator, 4>& generators() {
  static const std::array<Generator, 4> all = {{
      {"fill",
       "fill[VALUE]",
       1,
       {0},
       [](const Values& given, Values& values) { std::ranges::fill(values, given[0]); }},
      {"range", "range, range[START] or range[START,STEP]", 0, {0, 1}, fill_range},
      {"permutation", "permutation or permutation[SEED]", 0, {0}, fill_permutation},
      {"random", "random[END] or random[END,SEED]", 1, {0, 0}, fill_random},
  }};
  return all;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t at = bytes.size(); at-- > 0;)
    value = value << 8 | static_cast<unsigned char>(bytes[at]);
  return value;
}

// After the magic come two bytes of version, the header's length, and the header as a Python dict.
Values parse_npy(std::string_view bytes) {
  constexpr std::size_t length_at = npy_magic.size() + 2;
  if (bytes.size() < length_at + 4) throw InputError("is cut short");
  const std::size_t width = bytes[npy_magic.size()] == 1 ? 2 : 4;
  const std::size_t length = little_endian(bytes.substr(length_at, width));
  bytes.remove_prefix(length_at + width);
  if (length > bytes.size()) throw InputError("is cut short");
  const std::string header = replace_all(std::string(bytes.substr(0, length)), " ", "");
  bytes.remove_prefix(length);
  if (!contains(header, "'fortran_order':False"))
    throw InputError("is in Fortran's order; save numpy.ascontiguousarray of it");
  for (const std::string_view type :
       {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8"}) {
    if (!contains(header, fmt::format("'descr':'{}'", type))) continue;
    const std::size_t size = type[2] - '0';
    const std::size_t unused = 64 - (8 * size);
    if (bytes.size() % size != 0) throw InputError("is cut short");
    check_count(static_cast<Count>(bytes.size() / size));
    Values values(bytes.size() / size);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::uint64_t bits = little_endian(bytes.substr(index * size, size));
      values[index] =
          type[1] == 'i' ? static_cast<Count>(bits << unused) >> unused : static_cast<Count>(bits);
    }
    return values;
  }
  throw InputError("holds no little-endian integers; save it with astype('<i8')");
}

Values parse_text(std::string_view text) {
  constexpr std::string_view separators = " \t\r,;[]";
  Values values;
  for (Count number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    for (std::size_t start = 0;
         (start = line.find_first_not_of(separators)) != std::string_view::npos;) {
      const std::string_view word =
          line.substr(start, line.find_first_of(separators, start) - start);
      const char* end = word.data() + word.size();
      const auto [rest, failure] =
          std::from_chars(word.data(), word.data() + word.size(), values.emplace_back());
      if (failure != std::errc() || rest != end)
        throw InputError(fmt::format("line {}: {} is not a whole number", number, in_quotes(word)));
      check_count(std::ssize(values));
      line.remove_prefix(start + word.size());
    }
  }
  return values;
}

}  // namespace

std::vector<std::string> generator_names() {
  std::vector<std::string> names;
  for (const Generator& generator : generators()) names.push_back(generator.name);
  return names;
}

Values generate_values(const std::string& name, const Values& parameters, Count count) {
  const auto* generator = std::ranges::find(generators(), name, &Generator::name);
  if (generator == generators().end())
    throw InputError(unknown_choice("generator", name, generator_names()));
  if (parameters.size() < generator->required || parameters.size() > generator->defaults.size())
    throw InputError(fmt::format("write {}", generator->usage));
  check_count(count);
  Values given = generator->defaults;
  std::ranges::copy(parameters, given.begin());
  Values values(count);
  generator->fill(given, values);
  return values;
}

Values parse_values(std::string_view bytes) {
  Values values =
      bytes.starts_with(npy_magic) ? parse_npy(bytes) : parse_text(decode_text(bytes, ""));
  if (values.empty()) throw InputError("holds no values");
  return values;
}

Values read_values(const std::filesystem::path& file) {
  if (file.empty()) throw InputError("a file's name must follow the @");
  const std::string bytes = read_file(file, largest_values_file);
  try {
    return parse_values(bytes);
  } catch (const InputError& error) {
    throw InputError(file, error.what());
  }
}

}  // namespace rooftile::compiled
