#pragma once

#include "workloads/layers/pass.h"

// The operands of training's products in formats narrower than 16 bits.
namespace rooftile {

// Whether the stack quantises the operands of a product in `format` by kernels of their own.
// Otherwise each product does so itself.
bool quantizes_apart(const Pass& pass, DType format);
// `value` in that format if so. One kernel writes it along both axes, for both backward products.
Value quantized(const Pass& pass, DType format, const Value& value);
// The format that a value of the pass is in, where `narrow` is the only other than the tape's.
DType format_of(const Pass& pass, const Value& value, DType narrow);

// The weights that a product reads. QLoRA first widens them into a buffer.
TensorId weights_of(const Pass& pass, const Matrix& matrix);

}  // namespace rooftile
