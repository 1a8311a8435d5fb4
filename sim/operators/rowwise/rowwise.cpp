#include "sim/operators/rowwise/rowwise.h"

#include <array>

#include "sim/kernel/stream_pass.h"
#include "sim/operators/shape_fields.h"

namespace rooftile {
namespace {

constexpr int rowwise_kinds = static_cast<int>(RowwiseKind::adam) + 1;

}  // namespace

const RowwiseWork& work_of(RowwiseKind kind) {
  // In the order of RowwiseKind. An instruction counts as 2 FLOP, conversions included.
  // clang-format off
  static constexpr auto table = std::to_array<RowwiseWork>({
      {.name = "rmsnorm", .vector = Flops(10), .reductions = 1},
      {.name = "layernorm", .vector = Flops(14), .reductions = 2},
      {.name = "add_norm", .inputs = 2, .outputs = 2, .vector = Flops(14), .reductions = 1},
      {.name = "softmax", .vector = Flops(12), .special = Flops(1), .reductions = 2},
      {.name = "gelu", .vector = Flops(16), .special = Flops(1)},
      {.name = "silu_mul", .inputs = 2, .vector = Flops(14), .special = Flops(2)},
      {.name = "add", .inputs = 2, .vector = Flops(4)},
      {.name = "rope", .vector = Flops(8)},
      {.name = "copy", .vector = Flops(1)},
      // Integer instructions, at half rate: a dozen for each of about four dimensions.
      {.name = "strided_copy", .vector = Flops(200)},
      {.name = "strided_add", .inputs = 2, .vector = Flops(220)},
      {.name = "embedding", .vector = Flops(1)},
      {.name = "reduce", .outputs = 0, .vector = Flops(4), .reductions = 1},
      {.name = "sampling", .outputs = 0, .vector = Flops(40), .special = Flops(2), .reductions = 3},
      {.name = "norm_backward", .inputs = 2, .vector = Flops(24), .reductions = 2},
      {.name = "softmax_backward", .inputs = 2, .vector = Flops(12), .reductions = 1},
      {.name = "gelu_backward", .inputs = 2, .vector = Flops(28), .special = Flops(1)},
      {.name = "silu_mul_backward", .inputs = 3, .outputs = 2, .vector = Flops(28), .special = Flops(2)},
      {.name = "dropout", .state_written = Bytes(1), .vector = Flops(40)},
      {.name = "mix_streams", .vector = Flops(12)},
      {.name = "state_update", .inputs = 0, .outputs = 0, .state_read = Bytes(4),
       .state_written = Bytes(4), .vector = Flops(8)},
      {.name = "cross_entropy", .vector = Flops(20), .special = Flops(2), .reductions = 2},
      {.name = "adam", .inputs = 0, .state_read = Bytes(16), .state_written = Bytes(12),
       .vector = Flops(28), .special = Flops(2)},
  });
  // clang-format on
  static_assert(table.size() == rowwise_kinds);
  return table[static_cast<std::size_t>(kind)];
}

std::vector<Spelling<Rowwise>> Rowwise::spellings() {
  std::vector<Spelling<Rowwise>> all;
  for (int index = 0; index < rowwise_kinds; ++index) {
    const auto own = static_cast<RowwiseKind>(index);
    all.push_back({{work_of(own).name, "rowwise", "rows cols", "",
                    "warps registers shared_bytes blocks_per_sm twin"},
                   [own](const schema::Scenario& s) {
                     return Rowwise{own, s.rows(), s.cols(), precision_in(s).result};
                   }});
  }
  return all;
}

void Rowwise::write(schema::Scenario& fields) const {
  fields.set_op(std::string(work_of(kind).name));
  fields.set_dtype(std::string(name_of(dtype)));
  fields.set_rows(rows);
  fields.set_cols(cols);
}

Arithmetic Rowwise::arithmetic() const {
  return {.vector = work_of(kind).vector * product(rows, cols)};
}

Footprint Rowwise::footprint() const {
  const RowwiseWork& work = work_of(kind);
  const double values = product(rows, cols);
  return {size_of(dtype) * work.inputs * values, work.state_read * values,
          (size_of(dtype) * work.outputs + work.state_written) * values,
          kind == RowwiseKind::state_update ? work.state_written * values : Bytes(0)};
}

kernel::Lowering Rowwise::lower(const kernel::Target& target) const {
  using namespace kernel;
  const RowwiseWork& work = work_of(kind);
  const Residency& resident = target.residency;
  const StreamPass pass{
      .name = std::string(work.name),
      .values = product(rows, cols),
      .input = {size_of(dtype) * work.inputs, resident.inputs},
      .state = {work.state_read, resident.weights},
      .output = {size_of(dtype) * work.outputs + work.state_written, resident.outputs},
      .vector = work.vector,
      .special = work.special,
      .rows = rows,
      .reductions = work.reductions};
  const RowwiseKernels& library = target.library.rowwise(work.name);
  Lowering lowering{.overhead = library.overhead};
  lowering.launches.push_back(stream_program(pass, target.device.sm, library, target.wanted.warps));
  target.wanted.known.set_resources(lowering.launches.front(), target.device.sm);
  lowering.tiling.warps = lowering.launches.front().warps();
  return lowering;
}

}  // namespace rooftile
