#pragma once

#include "sim/kernel/lowering.h"

namespace rooftile::kernel {

// A kernel that streams through memory once. Besides the row-wise operators, these are the small
// passes that others need: quantising, summing partial results, appending to a cache.
struct StreamPass {
  struct Array {
    Bytes per_value;
    double resident = 0;
  };

  std::string name;
  double values = 1;
  Array input;
  Array state;  // a second input
  Array output;
  Flops vector;  // per value
  Flops special;
  Bytes load_width;   // that a thread loads before it waits; 0 for the library's usual
  Count lookups = 0;  // dependent loads before a block knows its addresses
  Count rows = 1;
  bool block_per_row = false;
  int reductions = 0;  // across a row, which then cannot be split over blocks
};

// A helper pass inside another operator.
gpu::TileProgram stream_program(const StreamPass& pass, const Target& target);
// As `library` writes it. With 0 `warps`, it has as many as it can fill.
gpu::TileProgram stream_program(const StreamPass& pass, const Sm& sm, const RowwiseKernels& library,
                                Count warps);

}  // namespace rooftile::kernel
