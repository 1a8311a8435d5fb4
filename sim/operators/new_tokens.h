#pragma once

#include <limits>

#include "sim/operators/shape_fields.h"

// What sparse attention and its indexer have in common: each of `batch` sequences ends in `tokens`
// new ones, and each of those sees the keys of the tokens up to itself.
namespace rooftile {

struct NewTokens {
  Count batch = 1;
  Count tokens = 1;
  Count context = 1;
  Count compression = 1;

  template <class Op>
  static NewTokens of(const Op& op) {
    return {op.batch, op.tokens, op.context, op.compression};
  }

  [[nodiscard]] double queries() const { return product(batch, tokens); }
  // Of one sequence.
  [[nodiscard]] Count keys() const { return ceil_div(context, compression); }
  // The keys that all the queries see, if none takes more than `most`.
  [[nodiscard]] double keys_seen(Count most = std::numeric_limits<Count>::max()) const;
  // Servers send a new token and its draft tokens to their decoding kernels.
  static constexpr Count few = 8;
  [[nodiscard]] bool are_few() const { return tokens <= few; }
};

// `seq` is 1 where only `context` is given, and `context` is `seq` where only that is.
NewTokens read_new_tokens(schema::Scenario& fields);
void write_new_tokens(const NewTokens& shape, schema::Scenario& fields);

}  // namespace rooftile
