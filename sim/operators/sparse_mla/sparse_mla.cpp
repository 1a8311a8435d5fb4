#include "sim/operators/sparse_mla/sparse_mla.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "sim/operators/new_tokens.h"

namespace rooftile {
namespace {

// By whether the values lie in the keys, and then by whether the pass is the backward one.
constexpr std::array<std::array<std::string_view, 2>, 2> names = {
    {{"sparse_gqa", "sparse_gqa_backward"}, {"sparse_mla", "sparse_mla_backward"}}};

// The latent form's defaults are DeepSeek's: 512 values, and 64 more that only the keys have.
SparseMla read_sparse(bool latent, bool backward, schema::Scenario& s) {
  const NewTokens shape = read_new_tokens(s);
  const DType dtype = precision_in(s).activation;
  default_to(s, "kv_dtype", std::string(name_of(dtype)));
  default_to(s, "kv_heads", "1");
  default_to(s, "head_dim", latent ? "576" : "128");
  if (s.value_dim() == 0)
    s.set_value_dim(latent ? std::min<Count>(512, s.head_dim()) : s.head_dim());
  require_even_groups(s);
  if (latent && s.value_dim() > s.head_dim()) {
    throw InputError("--value-dim", fmt::format("{} values do not fit in a key's row of {}",
                                                s.value_dim(), s.head_dim()));
  }
  return {.batch = shape.batch,
          .tokens = shape.tokens,
          .context = shape.context,
          .heads = s.heads(),
          .top_k = s.top_k(),
          .compression = shape.compression,
          .window = s.window(),
          .head_dim = s.head_dim(),
          .value_dim = s.value_dim(),
          .kv_heads = s.kv_heads(),
          .values_in_keys = latent,
          .dtype = dtype,
          .kv_dtype = parse_dtype(s.kv_dtype()),
          .backward = backward,
          .paged = !s.has_paged() || s.paged(),
          .scattered = !s.has_scattered() || s.scattered()};
}

}  // namespace

std::vector<Spelling<SparseMla>> SparseMla::spellings() {
  std::vector<Spelling<SparseMla>> all;
  for (const bool latent : {true, false}) {
    for (const bool reverse : {false, true}) {
      all.push_back(
          {{names.at(latent ? 1 : 0).at(reverse ? 1 : 0), "sparse_mla", "context|seq heads top_k",
            "kv_dtype batch kv_heads head_dim value_dim compression window paged scattered",
            "instruction tile_m tile_n stages split_k"},
           std::bind_front(read_sparse, latent, reverse)});
    }
  }
  return all;
}

void SparseMla::write(schema::Scenario& fields) const {
  fields.set_op(std::string(names.at(values_in_keys ? 1 : 0).at(backward ? 1 : 0)));
  fields.set_dtype(std::string(name_of(dtype)));
  if (kv_dtype != dtype) fields.set_kv_dtype(std::string(name_of(kv_dtype)));
  write_new_tokens(NewTokens::of(*this), fields);
  fields.set_heads(heads);
  fields.set_top_k(top_k);
  if (kv_heads > 1) fields.set_kv_heads(kv_heads);
  fields.set_head_dim(head_dim);
  fields.set_value_dim(value_dim);
  if (window > 0) fields.set_window(window);
  if (!paged) fields.set_paged(false);
  if (!scattered) fields.set_scattered(false);
}

double SparseMla::attended_keys() const {
  return NewTokens::of(*this).keys_seen(top_k) +
         NewTokens{batch, tokens, context}.keys_seen(window);
}

Count SparseMla::listed_keys() const {
  return std::min(top_k, NewTokens::of(*this).keys()) + std::min(window, context);
}

// Scattered queries choose independently, so a key escapes them all with the product of the chances
// that it escapes each.
double SparseMla::distinct_keys() const {
  const Count keys = NewTokens::of(*this).keys();
  const double chance = std::min(1.0, ratio(top_k, keys));
  const double chosen =
      as_double(keys) * (1 - std::pow(1 - chance, scattered ? as_double(tokens) : 1));
  return chosen + (window > 0 ? as_double(std::min(context, window + tokens - 1)) : 0);
}

// The products are those of dense attention. No kernel multiplies in a narrower format than the
// narrower of the queries' and the cache's.
Arithmetic SparseMla::arithmetic() const {
  const Count depth = backward ? 3 * head_dim + 2 * value_dim : head_dim + value_dim;
  const DType operand = size_of(kv_dtype) < size_of(dtype) ? kv_dtype : dtype;
  return {Flops(attended_keys() * product(2, heads, depth)), Precision{operand, operand, dtype}};
}

Footprint SparseMla::footprint() const {
  constexpr Bytes index_size{4};
  const double rows = product(batch, tokens, heads);
  const Bytes queries = size_of(dtype) * rows * as_double(head_dim);
  const Bytes lists = index_size * product(batch, tokens, kv_heads, listed_keys());
  const Bytes result = std::max(size_of(dtype), Bytes(2)) * rows * as_double(value_dim);
  const Bytes cache =
      size_of(kv_dtype) * product(batch, kv_heads, cached_width()) * distinct_keys();
  if (!backward) return {queries + lists, cache, result};
  return {queries + lists + result, cache, queries + cache};
}

}  // namespace rooftile
