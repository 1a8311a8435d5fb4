#include "sim/operators/short_conv/short_conv.h"

#include "sim/kernel/stream_pass.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

constexpr std::string_view forward_name = "short_conv";
constexpr std::string_view backward_name = "short_conv_backward";

ShortConv read_short_conv(bool backward, schema::Scenario& s) {
  default_to(s, "batch", "1");
  default_to(s, "filter", "4");
  return {s.batch(), s.seq(), s.cols(), s.filter(), precision_in(s).result, backward};
}

double values_of(const ShortConv& op) { return product(op.batch, op.tokens, op.channels); }

}  // namespace

std::vector<Spelling<ShortConv>> ShortConv::spellings() {
  return {{{forward_name, "rowwise", "seq cols", "batch filter", ""},
           std::bind_front(read_short_conv, false)},
          {{backward_name, "rowwise", "seq cols", "batch filter", ""},
           std::bind_front(read_short_conv, true)}};
}

void ShortConv::write(schema::Scenario& fields) const {
  fields.set_op(std::string(backward ? backward_name : forward_name));
  fields.set_dtype(std::string(name_of(dtype)));
  fields.set_batch(batch);
  fields.set_seq(tokens);
  fields.set_cols(channels);
  fields.set_filter(taps);
}

// The backward pass convolves again for SiLU's slope, and then for the gradients of the inputs and
// of the taps.
Arithmetic ShortConv::arithmetic() const {
  return {.vector = Flops(product(backward ? 6 : 2, taps) * values_of(*this))};
}

// A forward pass reads each sequence's window of earlier inputs, and leaves the new one.
Footprint ShortConv::footprint() const {
  const Bytes array = size_of(dtype) * values_of(*this);
  const Bytes filters = size_of(dtype) * product(channels, taps);
  if (backward) return {2 * array, filters, array + filters};
  const Bytes windows = size_of(dtype) * product(batch, channels, taps - 1);
  return {array, filters + windows, array + windows, windows};
}

kernel::Lowering ShortConv::lower(const kernel::Target& target) const {
  using namespace kernel;
  constexpr Flops activation{12};  // SiLU and the conversions around it
  const Footprint bytes = footprint();
  const double values = values_of(*this);
  const Residency& resident = target.residency;
  const std::string_view name = backward ? backward_name : forward_name;
  Lowering lowering{.overhead = target.library.rowwise(name).overhead};
  lowering.launches.push_back(
      stream_program({.name = std::string(name),
                      .values = values,
                      .input = {bytes.inputs / values, resident.inputs},
                      .state = {bytes.weights / values, resident.weights},
                      .output = {bytes.outputs / values, resident.outputs},
                      .vector = arithmetic().vector / values + activation,
                      .special = Flops(2),
                      // A block finds its sequence, and then the place of that one's window.
                      .lookups = backward ? 0 : 2},
                     target));
  lowering.tiling.warps = lowering.launches.front().warps();
  return lowering;
}

}  // namespace rooftile
