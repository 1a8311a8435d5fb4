#include "readers/compiled/toolchain/dwarf.h"

#include <fmt/format.h>

#include <charconv>

#include "base/core/error.h"
#include "base/text/text.h"

namespace rooftile::compiled::dwarf {
namespace {

using Number = std::uint64_t;

enum class Form : Number {
  address = 0x01,
  block2 = 0x03,
  block4,
  data2,
  data4,
  data8,
  string,
  block,
  block1,
  data1,
  flag,
  signed_data,
  unsigned_data = 0x0f,
  reference_address,
  reference4 = 0x13,
  section_offset = 0x17,
  expression,
  flag_present,
};

constexpr char plus_constant = 0x23;  // the operation in which a member's offset is written

// Appends the items of a line such as ".b8 1,2". A label counts as 0, plus its offset if it has
// one.
void assemble_line(std::string_view line, std::string& bytes) {
  const std::size_t size = line.starts_with(".b8")    ? 1
                           : line.starts_with(".b16") ? 2
                           : line.starts_with(".b32") ? 4
                           : line.starts_with(".b64") ? 8
                                                      : 0;
  if (size == 0) return;
  for (const std::string& item : split(line.substr(size == 1 ? 3 : 4), ',')) {
    const std::string_view digits = trim(std::string_view(item).substr(item.find('+') + 1));
    Number value = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    for (std::size_t at = 0; at < size; ++at, value >>= 8) bytes += static_cast<char>(value);
  }
}

std::string section_of(std::string_view ptx, std::string_view name) {
  std::string bytes;
  for (bool is_inside = false; !ptx.empty();) {
    const std::string_view line = trim(take_line(ptx));
    if (line.starts_with(".section")) is_inside = contains(line, name);
    if (is_inside) assemble_line(line, bytes);
  }
  return bytes;
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] Number offset() const { return at_; }
  [[nodiscard]] bool has_more() const { return at_ < bytes_.size(); }

  std::string_view take(Number size) {
    if (size > bytes_.size() - at_) throw InputError("the debugging information is cut short");
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  Number fixed(std::size_t size) {
    Number value = 0;
    for (std::size_t at = 0; at < size; ++at)
      value |= Number{static_cast<unsigned char>(take(1).front())} << (8 * at);
    return value;
  }

  // LEB128: seven bits in each byte, the lowest first.
  Number variable(bool is_signed = false) {
    Number value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const Number byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if ((byte & 0x80) != 0) continue;
      const bool extends = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
      return extends ? value | ~Number{0} << (shift + 7) : value;
    }
    throw InputError("the debugging information has a number of more than 64 bits");
  }

  std::string_view text() {
    const std::string_view found = take(bytes_.find('\0', at_) - at_);
    take(1);
    return found;
  }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

struct Abbreviation {
  Tag tag{};
  bool has_children = false;
  std::vector<std::pair<Attribute, Form>> fields;
};

std::map<Number, Abbreviation> read_abbreviations(Cursor cursor) {
  constexpr std::size_t most_fields = 64;
  std::map<Number, Abbreviation> all;
  for (Number code = 0; (code = cursor.variable()) != 0;) {
    Abbreviation& abbreviation = all[code];
    abbreviation.tag = Tag{cursor.variable()};
    abbreviation.has_children = cursor.fixed(1) != 0;
    while (true) {
      const Number attribute = cursor.variable();
      const Form form{cursor.variable()};
      if (attribute == 0) break;
      if (abbreviation.fields.size() == most_fields)
        throw InputError("the debugging information has an entry with too many attributes");
      abbreviation.fields.emplace_back(Attribute{attribute}, form);
    }
  }
  return all;
}

Number offset_in(std::string_view expression) {
  return expression.starts_with(plus_constant) ? Cursor(expression.substr(1)).variable() : 0;
}

Number read_number(Cursor& cursor, Form form) {
  switch (form) {
    case Form::flag_present:
      return 1;
    case Form::data1:
    case Form::flag:
      return cursor.fixed(1);
    case Form::data2:
      return cursor.fixed(2);
    case Form::data4:
    case Form::reference4:
    case Form::section_offset:
      return cursor.fixed(4);
    case Form::address:
    case Form::reference_address:
    case Form::data8:
      return cursor.fixed(8);
    case Form::signed_data:
    case Form::unsigned_data:
      return cursor.variable(form == Form::signed_data);
    case Form::block1:
      return offset_in(cursor.take(cursor.fixed(1)));
    case Form::block2:
      return offset_in(cursor.take(cursor.fixed(2)));
    case Form::block4:
      return offset_in(cursor.take(cursor.fixed(4)));
    case Form::block:
    case Form::expression:
      return offset_in(cursor.take(cursor.variable()));
    default:
      throw InputError(fmt::format("the debugging information has the unknown form {}",
                                   static_cast<Number>(form)));
  }
}

Entry read_entry(Cursor& cursor, const Abbreviation& abbreviation) {
  Entry entry{.tag = abbreviation.tag};
  for (const auto& [attribute, form] : abbreviation.fields) {
    if (form != Form::string) {
      entry.numbers[attribute] = read_number(cursor, form);
      continue;
    }
    const std::string_view text = cursor.text();
    if (attribute == Attribute::name) entry.name = text;
    if (attribute == Attribute::linkage_name || attribute == Attribute::mips_linkage_name)
      entry.linkage_name = text;
  }
  return entry;
}

}  // namespace

Entries read_entries(std::string_view ptx) {
  const std::string info = section_of(ptx, ".debug_info");
  const auto abbreviations = read_abbreviations(Cursor(section_of(ptx, ".debug_abbrev")));
  Cursor cursor(std::string_view(info).substr(0, Cursor(info).fixed(4) + 4));
  cursor.take(4);
  if (const Number version = cursor.fixed(2); version < 2 || version > 4)
    throw InputError(fmt::format("the debugging information has the unknown version {}", version));
  cursor.take(5);  // the offset of the abbreviations, and the size of an address
  Entries entries;
  std::vector<Entry*> parents;
  while (cursor.has_more()) {
    const Number offset = cursor.offset();
    const Number code = cursor.variable();
    if (code == 0) {
      if (!parents.empty()) parents.pop_back();
      continue;
    }
    const auto abbreviation = abbreviations.find(code);
    if (abbreviation == abbreviations.end())
      throw InputError("the debugging information uses an abbreviation that it lacks");
    Entry& entry = entries[offset] = read_entry(cursor, abbreviation->second);
    if (!parents.empty()) parents.back()->children.push_back(offset);
    if (abbreviation->second.has_children) parents.push_back(&entry);
  }
  return entries;
}

}  // namespace rooftile::compiled::dwarf
