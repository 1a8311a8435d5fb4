#include "sim/operators/gemm/gemm.h"

#include <algorithm>
#include <array>

#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

// In the order of Transposes.
constexpr std::array<std::string_view, 3> layouts = {"nt", "nn", "tn"};

Gemm read_product(schema::Scenario& s) {
  default_to(s, "batch", "1");
  default_to(s, "layout", "nt");
  return {
      .batch = s.batch(),
      .m = s.m(),
      .n = s.n(),
      .k = s.k(),
      .precision = read_precision(s),
      .accumulates = s.accumulates(),
      .layout = static_cast<Transposes>(std::ranges::find(layouts, s.layout()) - layouts.begin()),
      .sparse = s.sparse(),
      .input_overlap = std::max<Count>(1, s.input_overlap()),
      .narrow_input = s.narrow_input(),
      .promotes_sums = s.promotes_sums()};
}

// As an implicit GEMM: a row for each output pixel, and a sum over the filter and the channels.
Gemm read_convolution(schema::Scenario& s) {
  default_to(s, "batch", "1");
  default_to(s, "width", std::to_string(s.height()));
  default_to(s, "filter", "3");
  default_to(s, "stride", "1");
  const Count taps = s.filter() * s.filter();
  return {.m = s.batch() * ceil_div(s.height(), s.stride()) * ceil_div(s.width(), s.stride()),
          .n = s.out_channels(),
          .k = taps * s.in_channels(),
          .precision = read_precision(s),
          .input_overlap = std::max<Count>(1, taps / (s.stride() * s.stride()))};
}

}  // namespace

std::vector<Spelling<Gemm>> Gemm::spellings() {
  return {
      {{"gemm", "gemm", "m n k",
        "weight_dtype activation_dtype batch layout sparse accumulates narrow_input promotes_sums "
        "input_overlap",
        "weights instruction tile_m tile_n tile_k stages warps split_k stream_k group_m raster "
        "swizzle cluster_m cluster_n registers shared_bytes blocks_per_sm twin"},
       read_product},
      {{"conv2d", "conv2d", "height in_channels out_channels",
        "weight_dtype activation_dtype batch width filter stride",
        "weights instruction tile_m tile_n tile_k stages warps split_k stream_k"},
       read_convolution}};
}

void Gemm::write(schema::Scenario& fields) const {
  fields.set_op("gemm");
  write_precision(precision, fields);
  if (batch > 1) fields.set_batch(batch);
  fields.set_m(m);
  fields.set_n(n);
  fields.set_k(k);
  if (layout != Transposes::nt)
    fields.set_layout(std::string(layouts.at(static_cast<std::size_t>(layout))));
  if (sparse) fields.set_sparse(true);
  if (accumulates) fields.set_accumulates(true);
  if (narrow_input) fields.set_narrow_input(true);
  if (promotes_sums) fields.set_promotes_sums(true);
  if (input_overlap > 1) fields.set_input_overlap(input_overlap);
}

Arithmetic Gemm::arithmetic() const {
  return {Flops(product(2, batch, m, n, k)), precision, sparse};
}

Footprint Gemm::footprint() const {
  // Sparse weights keep half of the values, and two bits for the place of each.
  const Bytes weight = size_of(precision.weight);
  return {size_of(precision.activation) * product(batch, m, k) / as_double(input_overlap),
          (sparse ? (weight + Bytes(0.25)) / 2 : weight) * product(batch, n, k),
          size_of(precision.result) * product(batch, m, n)};
}

}  // namespace rooftile
