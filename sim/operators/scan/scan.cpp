#include "sim/operators/scan/scan.h"

#include <array>

#include "sim/kernel/stream_pass.h"
#include "sim/operators/scan/chunk_kernel.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

using kernel::fp32_size;

// In the order of ScanKind: the forward pass and the backward one.
constexpr std::array<std::array<std::string_view, 2>, 5> names = {
    {{"delta_scan", "delta_scan_backward"},
     {"kda_scan", "kda_scan_backward"},
     {"mamba2_scan", "mamba2_scan_backward"},
     {"mamba1_scan", "mamba1_scan_backward"},
     {"linear_scan", "linear_scan_backward"}}};

std::string_view name_of(ScanKind kind, bool backward) {
  return names.at(static_cast<std::size_t>(kind)).at(backward ? 1 : 0);
}

bool corrects(ScanKind kind) { return kind == ScanKind::delta || kind == ScanKind::channel_delta; }

Scan read_scan(ScanKind kind, bool backward, schema::Scenario& s) {
  default_to(s, "batch", "1");
  const DType dtype = precision_in(s).result;
  if (kind == ScanKind::mamba1) {
    default_to(s, "state_dim", "16");
    return {kind, s.batch(), s.seq(), s.cols(), 1, 1, s.state_dim(), dtype, backward};
  }
  default_to(s, "kv_heads", std::to_string(s.heads()));
  default_to(s, "head_dim", "128");
  default_to(s, "state_dim", std::to_string(s.head_dim()));
  require_even_groups(s);
  return {kind,         s.batch(),     s.seq(), s.heads(), s.kv_heads(),
          s.head_dim(), s.state_dim(), dtype,   backward};
}

// Each value of Mamba 1's state decays at its own rate, so no matrix product helps. A block takes a
// channel, and for each row of its state runs a parallel prefix sum over the tokens. That takes an
// exponential and about ten instructions a token, and the backward pass three times as many.
kernel::Lowering lower_selective_scan(const Scan& op, const kernel::Target& target) {
  const Footprint bytes = op.footprint();
  const double values = product(op.batch, op.tokens, op.heads, op.head_dim);
  kernel::Lowering lowering{.overhead = target.library.for_format(op.dtype).scan.overhead};
  lowering.launches.push_back(
      kernel::stream_program({.name = "selective scan",
                              .values = values,
                              .input = {bytes.inputs / values, target.residency.inputs},
                              .output = {bytes.outputs / values, target.residency.outputs},
                              .vector = Flops(product(op.backward ? 60 : 20, op.state_dim)),
                              .special = Flops(as_double(op.state_dim)),
                              .load_width = Bytes(32),
                              .rows = op.batch * op.heads,
                              .block_per_row = true},
                             target));
  lowering.tiling.warps = lowering.launches.front().warps();
  return lowering;
}

}  // namespace

std::vector<Spelling<Scan>> Scan::spellings() {
  std::vector<Spelling<Scan>> all;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const auto own = static_cast<ScanKind>(index);
    const bool by_channel = own == ScanKind::mamba1;
    for (const bool reverse : {false, true}) {
      all.push_back({{name_of(own, reverse), "scan", by_channel ? "seq cols" : "seq heads",
                      by_channel ? "batch state_dim" : "batch kv_heads head_dim state_dim", ""},
                     std::bind_front(read_scan, own, reverse)});
    }
  }
  return all;
}

void Scan::write(schema::Scenario& fields) const {
  fields.set_op(std::string(name_of(kind, backward)));
  fields.set_dtype(std::string(name_of(dtype)));
  fields.set_batch(batch);
  fields.set_seq(tokens);
  fields.set_state_dim(state_dim);
  if (kind == ScanKind::mamba1) return fields.set_cols(heads * head_dim);
  fields.set_heads(heads);
  if (kv_heads != heads) fields.set_kv_heads(kv_heads);
  fields.set_head_dim(head_dim);
}

Count Scan::gates() const {
  if (kind == ScanKind::channel_delta) return state_dim + 1;
  return kind == ScanKind::delta ? 2 : 1;
}

// Each token is written into the state and read from it. The delta rule first reads what the state
// holds for the token's key. A backward pass has two products for each of these.
Arithmetic Scan::arithmetic() const {
  const Flops flops(product(corrects(kind) ? 6 : 4, backward ? 2 : 1, batch, tokens, heads) *
                    product(head_dim, state_dim));
  if (kind == ScanKind::mamba1) return {.vector = flops};
  return {flops, Precision{dtype, dtype, dtype}};
}

// Mamba 1's step sizes are as many as its values, and in their format.
Footprint Scan::footprint() const {
  const double all = product(batch, tokens);
  const Bytes gate = kind == ScanKind::mamba1 ? size_of(dtype) : fp32_size;
  const Bytes values = size_of(dtype) * all * product(heads, head_dim);
  const Bytes operands = values + size_of(dtype) * all * product(2, kv_heads, state_dim) +
                         gate * all * product(heads, gates());
  if (backward) return {.inputs = operands + values, .outputs = operands};
  return {.inputs = operands,
          .outputs = values + fp32_size * product(batch, heads, head_dim, state_dim)};
}

kernel::Lowering Scan::lower(const kernel::Target& target) const {
  if (kind == ScanKind::mamba1) return lower_selective_scan(*this, target);
  return corrects(kind) ? kernel::lower_delta_scan(*this, target)
                        : kernel::lower_decay_scan(*this, target);
}

}  // namespace rooftile
