#include "workloads/layers/linear.h"

#include "workloads/layers/narrow_operands.h"

namespace rooftile {
namespace {

using enum CollectiveKind;

Task collective(const Pass& pass, CollectiveKind kind, Bytes bytes) {
  return {.name = "tp " + std::string(name_of(kind)),
          .op = pass.layout.over(pass.layout.tp, 1, kind, bytes)};
}

bool overlaps_products(const Pass& pass) {
  return pass.sequence_parallel && pass.software.overlap_tensor_parallel == TensorOverlap::products;
}

// Sequence parallelism's all-gather. It can overlap the next GEMM, which starts on the rank's own
// tokens.
Value gather_tokens(const Pass& pass, const Value& part, Stream stream = Stream::compute) {
  if (!pass.sequence_parallel) return part;
  const Value whole =
      pass.tape.value(pass.rows(), part.cols, format_of(pass, part, pass.formats.mlp.activation));
  if (stream == Stream::compute && overlaps_products(pass)) {
    Task gather = collective(pass, all_gather, pass.tape.size(whole));
    gather.inputs = {part.id};
    pass.tape.add_beside_next(std::move(gather));
  } else {
    exchange(pass, all_gather, pass.tape.size(whole), part, whole, stream);
  }
  return whole;
}

Value reduce(const Pass& pass, const Value& partial, Stream stream) {
  const Bytes bytes = pass.tape.size(partial);
  if (!pass.sequence_parallel) {
    exchange(pass, all_reduce, bytes, partial, partial, stream);
    return partial;
  }
  const Value part = pass.tape.value(pass.own_rows(), partial.cols);
  if (stream == Stream::compute && overlaps_products(pass)) {
    // The GEMM finishes one rank's share at a time, so only the last share's transfer is exposed.
    const Bytes last = bytes / pass.layout.tp;
    pass.tape.add_beside_last(collective(pass, reduce_scatter, bytes - last));
    exchange(pass, reduce_scatter, last, partial, part);
  } else {
    exchange(pass, reduce_scatter, bytes, partial, part, stream);
  }
  return part;
}

// Multiplies by the weight, or by its transpose for the input's gradient. A bias is fused into the
// epilogue.
Value product_by(const Pass& pass, const Matrix& matrix, const Value& input, Transposes layout,
                 TensorId weights) {
  const bool forward = layout == Transposes::nt;
  const Precision precision = pass.formats.of(matrix);
  const Value output = pass.tape.value(input.rows, forward ? matrix.outputs : matrix.inputs);
  const bool fused = precision.activation == DType::fp8_block
                         ? pass.fuses(Fusion::block_quantization)
                         : pass.narrow_inputs;
  const bool narrow = size_of(precision.activation) < size_of(precision.result) &&
                      (fused || quantizes_apart(pass, precision.activation));
  pass.tape.add({.name = std::string(matrix.name),
                 .op = Gemm{.batch = matrix.copies,
                            .m = ceil_div(input.rows, matrix.copies),
                            .n = output.cols,
                            .k = forward ? matrix.inputs : matrix.outputs,
                            .precision = precision,
                            .narrow_input = narrow,
                            .promotes_sums = !forward && precision.weight == DType::fp8},
                 .inputs = {input.id},
                 .weights = {weights},
                 .outputs = {output.id}});
  return output;
}

Value product_by(const Pass& pass, const Matrix& matrix, const Value& input, Transposes layout) {
  return product_by(pass, matrix, input, layout, weights_of(pass, matrix));
}

Value operand(const Pass& pass, const Matrix& matrix, const Value& value) {
  return quantized(pass, pass.formats.of(matrix).activation, value);
}

// What the weight gradient will read of a product's input, of which `narrow` is the operand.
Value kept_of(const Pass& pass, const Value& input, const Value& narrow) {
  return pass.tape.has_forgotten(input) ? input : narrow;
}

void accumulate_gradient(const Pass& pass, const Matrix& matrix, const Value& input,
                         const Value& output_gradient) {
  Tape& tape = pass.tape;
  const DType operands = pass.formats.of(matrix).activation;
  const bool fused = pass.software.fuses_accumulation || !pass.accumulates;
  const TensorId sum = tape.lasting(size_of(pass.gradient_dtype) * matrix.values());
  const TensorId fresh = fused ? sum : tape.value(matrix.copies * matrix.outputs, matrix.inputs).id;
  // The sum runs over tokens, which are the rows of both operands. Narrow formats are multiplied
  // only along rows, so their operands are stored transposed, and padded to 16 tokens.
  const bool narrow = size_of(operands) < Bytes(2);
  tape.add(
      {.name = std::string(matrix.name),
       .op = Gemm{.batch = matrix.copies,
                  .m = matrix.outputs,
                  .n = matrix.inputs,
                  .k = round_up(ceil_div(input.rows, matrix.copies), narrow ? 16 : 1),
                  .precision = {operands, operands, fused ? pass.gradient_dtype : tape.dtype()},
                  .accumulates = fused && pass.accumulates,
                  .layout = narrow ? Transposes::nt : Transposes::tn,
                  .narrow_input = quantizes_apart(pass, operands),
                  .promotes_sums = operands == DType::fp8},
       .inputs = {output_gradient.id},
       .weights = {input.id},
       .outputs = {fresh},
       .deferrable = true});
  if (!fused) {
    tape.add({.name = "accumulate",
              .op = Rowwise{RowwiseKind::add, matrix.copies * matrix.outputs, matrix.inputs,
                            pass.gradient_dtype},
              .inputs = {fresh, sum},
              .outputs = {sum},
              .deferrable = true});
  }
  if (!matrix.bias) return;
  tape.add({.name = "bias",
            .op = Rowwise{RowwiseKind::reduce, input.rows, matrix.outputs, tape.dtype()},
            .inputs = {output_gradient.id},
            .deferrable = true});
}

bool has_adapter(const Pass& pass, const Matrix& matrix) {
  return pass.lora_rank > 0 && (matrix.role == Role::attention || matrix.role == Role::mlp);
}

Matrix adapter(Count inputs, Count outputs) { return {"adapters", Role::plain, inputs, outputs}; }

// Adds a LoRA adapter. Returns its low-rank activation, which its backward pass needs.
Value add_adapter(const Pass& pass, const Matrix& matrix, const Value& input, const Value& output) {
  if (!has_adapter(pass, matrix)) return {};
  const Value low = product_by(pass, adapter(matrix.inputs, pass.lora_rank), input, Transposes::nt);
  const Value change =
      product_by(pass, adapter(pass.lora_rank, matrix.outputs), low, Transposes::nt);
  pass.tape.rowwise("adapters", RowwiseKind::add, {change.id, output.id}, output);
  return low;
}

void weight_gradients(const Pass& pass, const Matrix& matrix, const Value& input, const Value& low,
                      const Value& gradient) {
  if (pass.lora_rank == 0) return accumulate_gradient(pass, matrix, input, gradient);
  if (!has_adapter(pass, matrix)) return;
  const Matrix down = adapter(matrix.inputs, pass.lora_rank);
  const Matrix up = adapter(pass.lora_rank, matrix.outputs);
  const Value of_low = product_by(pass, up, gradient, Transposes::nn);
  product_by(pass, down, of_low, Transposes::nn);
  accumulate_gradient(pass, up, low, gradient);
  accumulate_gradient(pass, down, input, of_low);
}

}  // namespace

Value by_columns(const Pass& pass, const Matrix& matrix, const Value& input) {
  const TensorId weights = weights_of(pass, matrix);
  const Value narrow = operand(pass, matrix, input);
  const Value gathered = gather_tokens(pass, narrow);
  const Value output = product_by(pass, matrix, gathered, Transposes::nt, weights);
  const Value low = add_adapter(pass, matrix, gathered, output);
  pass.tape.on_backward([&pass, matrix, input, kept = kept_of(pass, input, narrow), low, output] {
    const Stream stream = pass.software.overlap_tensor_parallel != TensorOverlap::none
                              ? Stream::side
                              : Stream::compute;
    const Value gradient = operand(pass, matrix, pass.tape.gradient(output));
    // Only this rank's tokens were kept.
    const Value whole = gather_tokens(pass, operand(pass, matrix, pass.tape.recall(kept)), stream);
    const Value summed = reduce(pass, product_by(pass, matrix, gradient, Transposes::nn), stream);
    weight_gradients(pass, matrix, whole, low, gradient);
    pass.tape.add_gradient(input, summed);
  });
  return output;
}

Value multiply(const Pass& pass, const Matrix& matrix, const Value& input) {
  const Value narrow = operand(pass, matrix, input);
  const Value output = product_by(pass, matrix, narrow, Transposes::nt);
  const Value low = add_adapter(pass, matrix, narrow, output);
  pass.tape.on_backward([&pass, matrix, input, kept = kept_of(pass, input, narrow), low, output] {
    const Value gradient = operand(pass, matrix, pass.tape.gradient(output));
    const Value of_input = product_by(pass, matrix, gradient, Transposes::nn);
    weight_gradients(pass, matrix, operand(pass, matrix, pass.tape.recall(kept)), low, gradient);
    pass.tape.add_gradient(input, of_input);
  });
  return output;
}

Value sum_over_ranks(const Pass& pass, const Value& partial) {
  const Value total = reduce(pass, partial, Stream::compute);
  if (total.id == partial.id) return total;
  pass.tape.on_backward([&pass, partial, total] {
    const Value gradient = quantized(pass, pass.formats.mlp.activation, pass.tape.gradient(total));
    pass.tape.add_gradient(partial, gather_tokens(pass, gradient));
  });
  return total;
}

Value gather_rows(const Pass& pass, const Value& part) {
  if (!pass.sequence_parallel) return part;
  Tape& tape = pass.tape;
  const Value whole = tape.value(pass.rows(), part.cols);
  exchange(pass, all_gather, tape.size(whole), part, whole);
  tape.on_backward([&pass, &tape, part, whole] {
    const Value own = tape.value_like(part);
    exchange(pass, reduce_scatter, tape.size(whole), tape.gradient(whole), own);
    tape.add_gradient(part, own);
  });
  return whole;
}

void exchange(const Pass& pass, CollectiveKind kind, Bytes bytes, const Value& input,
              const Value& output, Stream stream) {
  if (pass.layout.tp == 1) return;
  Task task = collective(pass, kind, bytes);
  task.inputs = {input.id};
  task.outputs = {output.id};
  task.stream = stream;
  pass.tape.add(std::move(task));
}

}  // namespace rooftile
