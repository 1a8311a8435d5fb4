#pragma once

#include "workloads/layers/pass.h"

// Linear layers split over the tensor-parallel ranks as Megatron-LM splits them, with their
// collectives and their backward passes. The pass must outlive its tape's backward run.
namespace rooftile {

// A column-parallel linear layer: each rank computes some of the outputs, for all of the pass's
// rows. With sequence parallelism, `input` has only the rank's own tokens and is all-gathered.
Value by_columns(const Pass& pass, const Matrix& matrix, const Value& input);
// A linear layer with no communication: replicated, or row-parallel with a partial sum as its
// result. The rows are divided evenly among the matrix's copies.
Value multiply(const Pass& pass, const Matrix& matrix, const Value& input);
// Adds up the ranks' partial sums. With sequence parallelism each keeps its own tokens.
Value sum_over_ranks(const Pass& pass, const Value& partial);

// With sequence parallelism, all-gathers the rows that a replicated layer gave for the rank's own.
Value gather_rows(const Pass& pass, const Value& part);

// Any collective of the tensor-parallel ranks; nothing when there is one rank.
void exchange(const Pass& pass, CollectiveKind kind, Bytes bytes, const Value& input,
              const Value& output, Stream stream = Stream::compute);

}  // namespace rooftile
