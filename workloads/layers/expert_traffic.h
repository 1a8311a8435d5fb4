#pragma once

#include "workloads/layers/pass.h"

// How tokens reach their experts' GPUs in training, and how the results come back. Each has its
// backward pass.
namespace rooftile {

// `sorted` has a row for each of the rank's tokens and each of its experts. Returns the rows that
// the group's busiest GPU gets, since each layer waits for that GPU.
Value dispatch_rows(const Pass& pass, const Value& sorted);
// The way back, after which the rank has the `rows` that it sent.
Value combine_rows(const Pass& pass, const Value& results, Count rows);

}  // namespace rooftile
