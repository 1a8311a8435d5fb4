#include "readers/compiled/assembly/listing.h"

#include <fmt/format.h>

namespace rooftile::compiled {

void Issue::add(const Issue& more, double times) {
  vector += more.vector * times;
  integer += more.integer * times;
  special += more.special * times;
  other += more.other * times;
  shuffles += more.shuffles * times;
  spilled += more.spilled * times;
  refilled += more.refilled * times;
}

std::string Listing::where(const Statement& statement) const {
  const Place& place = statement.place;
  if (place.file < 0)
    return fmt::format("line {} of the assembly of {}", statement.text_line, entry);
  return fmt::format("{}:{}", files[place.file], place.line);
}

}  // namespace rooftile::compiled
