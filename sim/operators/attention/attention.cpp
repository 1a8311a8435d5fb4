#include "sim/operators/attention/attention.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

// In the order of AttentionPass.
constexpr std::array<std::string_view, 3> names = {"attention_prefill", "attention_backward",
                                                   "attention_decode"};

// What plain and latent attention have in common.
Attention read_sequences(schema::Scenario& s, AttentionPass pass) {
  const std::string_view length = pass == AttentionPass::decode ? "context" : "seq";
  Attention op{.pass = pass, .lengths = {s.lengths().begin(), s.lengths().end()}};
  if (op.lengths.empty()) {
    op.tokens = pass == AttentionPass::decode ? s.context() : s.seq();
  } else if (has_field(s, length)) {
    throw InputError("--lengths", fmt::format("takes the place of --{}; give one of them", length));
  } else {
    op.tokens = *std::max_element(op.lengths.begin(), op.lengths.end());
  }
  op.dtype = precision_in(s).activation;
  default_to(s, "batch", "1");
  default_to(s, "kv_dtype", std::string(name_of(op.dtype)));
  op.batch = s.batch();
  op.heads = s.heads();
  op.cached = !s.has_kv_cache() || s.kv_cache();
  op.kv_dtype = parse_dtype(s.kv_dtype());
  return op;
}

Attention read_attention(AttentionPass pass, schema::Scenario& s) {
  Attention op = read_sequences(s, pass);
  default_to(s, "kv_heads", std::to_string(s.heads()));
  default_to(s, "head_dim", "128");
  default_to(s, "window", "0");
  require_even_groups(s);
  op.kv_heads = s.kv_heads();
  op.head_dim = s.head_dim();
  op.window = s.window();
  op.value_dim = s.value_dim();
  op.fused = s.attention() != "unfused";
  op.causal = !s.has_causal() || s.causal();
  if (!op.causal && op.window > 0)
    throw InputError("--window", "counts back from a query, so it needs causal attention");
  if (s.has_atomics() && pass != AttentionPass::backward)
    throw InputError("--atomics", "applies to attention_backward only");
  if (!op.fused && op.pass == AttentionPass::backward) {
    throw InputError("--attention",
                     "the unfused backward pass is four GEMMs and a softmax_backward; time those, "
                     "or a step with `train`");
  }
  return op;
}

// DeepSeek's sizes. Prefill runs on expanded heads, and decode on the latent row that they share.
Attention read_latent_attention(AttentionPass pass, schema::Scenario& s) {
  constexpr Count latent = 512;
  constexpr Count rotary = 64;
  constexpr Count head = 128;
  Attention op = read_sequences(s, pass);
  const bool decodes = op.pass == AttentionPass::decode;
  op.kv_heads = decodes ? 1 : op.heads;
  op.value_dim = decodes ? latent : head;
  op.head_dim = op.value_dim + rotary;
  // These kernels multiply in the cache's format.
  op.dtype = op.kv_dtype;
  return op;
}

}  // namespace

std::vector<Spelling<Attention>> Attention::spellings() {
  using enum AttentionPass;
  constexpr std::string_view options =
      "kv_dtype batch kv_heads head_dim value_dim window kv_cache attention causal";
  constexpr std::string_view prefill_tuning =
      "instruction tile_m tile_n stages warps group_m cluster_m registers shared_bytes "
      "blocks_per_sm atomics twin";
  return {
      {{names[0], names[0], "seq|lengths heads", options, prefill_tuning},
       std::bind_front(read_attention, prefill)},
      {{names[1], names[0], "seq|lengths heads", options, prefill_tuning},
       std::bind_front(read_attention, backward)},
      {{names[2], names[2], "context|lengths heads", options.substr(0, options.find(" attention")),
        "instruction tile_m tile_n stages warps split_k group_m registers shared_bytes "
        "blocks_per_sm twin"},
       std::bind_front(read_attention, decode)},
      {{"mla_prefill", "mla_prefill", "seq|lengths heads", "kv_dtype batch kv_cache",
        "instruction tile_m tile_n stages warps"},
       std::bind_front(read_latent_attention, prefill)},
      {{"mla_decode", "mla_decode", "context|lengths heads", "kv_dtype batch kv_cache",
        "instruction tile_m tile_n stages warps split_k"},
       std::bind_front(read_latent_attention, decode)}};
}

void Attention::write(schema::Scenario& fields) const {
  fields.set_op(std::string(names.at(static_cast<std::size_t>(pass))));
  fields.set_dtype(std::string(name_of(dtype)));
  if (kv_dtype != dtype) fields.set_kv_dtype(std::string(name_of(kv_dtype)));
  fields.set_batch(batch);
  fields.mutable_lengths()->Add(lengths.begin(), lengths.end());
  if (lengths.empty())
    pass == AttentionPass::decode ? fields.set_context(tokens) : fields.set_seq(tokens);
  fields.set_heads(heads);
  if (kv_heads != heads) fields.set_kv_heads(kv_heads);
  fields.set_head_dim(head_dim);
  if (latent()) fields.set_value_dim(value_dim);
  if (window > 0) fields.set_window(window);
  if (!fused) fields.set_attention("unfused");
  if (!causal) fields.set_causal(false);
  if (!cached) fields.set_kv_cache(false);
}

// Query i of a prompt sees min(i, keys) keys, and those sum to tokens x keys less a triangle. A
// score takes a product over the key's width and one over the value's. The backward pass computes
// the score again, and then the gradients of the values, the scores, the queries and the keys.
Arithmetic Attention::arithmetic() const {
  double scores = 0;
  for (const auto [count, length] : sequences_of(*this)) {
    const Count keys = visible_keys(length);
    scores += pass == AttentionPass::decode
                  ? product(count, keys)
                  : as_double(count) *
                        (product(length, keys) - (causal ? product(keys, keys - 1) / 2 : 0));
  }
  const Count depth =
      pass == AttentionPass::backward ? 3 * head_dim + 2 * value_width() : head_dim + value_width();
  return {Flops(scores * product(2, heads, depth)), Precision{dtype, dtype, dtype}};
}

Footprint Attention::footprint() const {
  const bool decode = pass == AttentionPass::decode;
  double rows = 0;
  double keys = 0;
  for (const auto [count, length] : sequences_of(*this)) {
    rows += product(count, decode ? 1 : length, heads);
    keys += product(count, decode ? visible_keys(length) : length, kv_heads);
  }
  const Bytes queries = size_of(dtype) * rows * as_double(head_dim);
  const Bytes result = size_of(dtype) * rows * as_double(value_width());
  const Bytes cache =
      size_of(kv_dtype) * keys * as_double(head_dim + (values_in_keys() ? 0 : value_width()));
  if (decode) return {queries, cache, result};
  if (pass == AttentionPass::prefill) return {queries + cache, Bytes(0), result};
  return {queries + result + cache, Bytes(0), queries + cache};
}

std::vector<Sequences> sequences_of(const Attention& op) {
  if (op.lengths.empty()) return {{op.batch, op.tokens}};
  std::map<Count, Count, std::greater<>> counts;
  for (const Count length : op.lengths) counts[length] += op.batch;
  std::vector<Sequences> sequences;
  sequences.reserve(counts.size());
  for (const auto& [tokens, count] : counts) sequences.push_back({count, tokens});
  return sequences;
}

}  // namespace rooftile
