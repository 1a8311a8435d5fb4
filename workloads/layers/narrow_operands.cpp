#include "workloads/layers/narrow_operands.h"

#include <cmath>

namespace rooftile {
namespace {

// A kernel that reads and writes `bytes` in all for each of the values of `to`.
void convert(Tape& tape, std::string name, Bytes bytes, TensorId from, const Value& to) {
  const double copies = bytes / (2 * size_of(tape.dtype()));
  tape.add({.name = std::move(name),
            .op = Rowwise{RowwiseKind::copy, std::llround(std::ceil(copies * as_double(to.rows))),
                          to.cols, tape.dtype()},
            .inputs = {from},
            .outputs = {to.id}});
}

}  // namespace

bool quantizes_apart(const Pass& pass, DType format) {
  return pass.software.keeps_narrow_inputs && size_of(format) < Bytes(2);
}

DType format_of(const Pass& pass, const Value& value, DType narrow) {
  const DType wide = pass.tape.dtype();
  return pass.tape.size(value) < size_of(wide) * product(value.rows, value.cols) ? narrow : wide;
}

Value quantized(const Pass& pass, DType format, const Value& value) {
  if (!quantizes_apart(pass, format) || format_of(pass, value, format) == format) return value;
  Tape& tape = pass.tape;
  const Bytes wide = size_of(tape.dtype());
  const Value narrow = tape.value(value.rows, value.cols, format);
  // NVFP4 reads a tensor for its largest value first, and then once for each copy, since the one
  // for the weight gradient goes through a Hadamard transform.
  const Bytes read = format == DType::nvfp4 ? 3 * wide : wide;
  convert(tape, "quantize", read + 2 * size_of(format), value.id, narrow);
  return narrow;
}

TensorId weights_of(const Pass& pass, const Matrix& matrix) {
  Tape& tape = pass.tape;
  if (!pass.qlora || matrix.role == Role::plain) return tape.lasting(pass.formats.bytes(matrix));
  const Value wide = tape.value(matrix.copies * matrix.outputs, matrix.inputs);
  convert(tape, "widen weights", size_of(DType::int4) + size_of(tape.dtype()),
          tape.lasting(size_of(DType::int4) * matrix.values()), wide);
  return wide.id;
}

}  // namespace rooftile
