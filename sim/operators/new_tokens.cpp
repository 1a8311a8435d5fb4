#include "sim/operators/new_tokens.h"

#include <fmt/format.h>

#include <algorithm>

namespace rooftile {

// The token at position p sees p / compression keys. Positions rise by one up to the limit, and
// count as the limit from there on.
double NewTokens::keys_seen(Count most) const {
  const Count limit = std::min(context, std::min(most, keys()) * compression);
  const Count past = context - tokens;
  const Count rising = std::max<Count>(0, limit - past);
  return (product(rising, 2 * past + rising + 1) / 2 + product(tokens - rising, limit)) *
         ratio(batch, compression);
}

NewTokens read_new_tokens(schema::Scenario& fields) {
  default_to(fields, "batch", "1");
  default_to(fields, "seq", "1");
  default_to(fields, "context", std::to_string(fields.seq()));
  if (fields.seq() > fields.context()) {
    throw InputError("--seq", fmt::format("{} new tokens do not fit in a context of {}, which "
                                          "includes them",
                                          fields.seq(), fields.context()));
  }
  return {fields.batch(), fields.seq(), fields.context(),
          fields.has_compression() ? fields.compression() : 1};
}

void write_new_tokens(const NewTokens& shape, schema::Scenario& fields) {
  fields.set_batch(shape.batch);
  fields.set_seq(shape.tokens);
  fields.set_context(shape.context);
  if (shape.compression > 1) fields.set_compression(shape.compression);
}

}  // namespace rooftile
