#pragma once

#include "sim/gpu/kernel_stats.h"
#include "sim/gpu/recorder.h"

namespace rooftile::gpu {

struct EngineOptions {
  // Simulate a few waves and the tail, and shorten long loops, taking the rest from their pace.
  bool extrapolate = true;
};

// Runs one launch, event by event, with the SMs at `clock`. Memory keeps its own rates.
KernelStats simulate(const TileProgram& program, const Device& device, Hertz clock,
                     const EngineOptions& options = {});

// The same run for a viewer, which extrapolates only what passes `budget` instructions.
KernelStats record(const TileProgram& program, const Device& device, Hertz clock,
                   Recorder& recorder, double budget = 10e6);

}  // namespace rooftile::gpu
