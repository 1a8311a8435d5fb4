#include "workloads/training/optimizer.h"

#include <algorithm>
#include <cmath>

#include "workloads/layers/tape.h"

namespace rooftile {
namespace {

// The optimizer sees its parameters as one flat array, in rows of this many.
constexpr Count flat_width = 4096;
constexpr Bytes master_weight{4};
constexpr int newton_schulz_steps = 5;
// Muon's elementwise kernels are unfused: the momentum, Nesterov's mix, a cast, a norm and a
// division, the weight decay and the update. They move 56 bytes a value, which is 7 fp32 passes.
constexpr double muon_passes = 7;

Count rows_of(double values) {
  return std::max<Count>(1, std::llround(std::ceil(values / flat_width)));
}

double muon_values(const StageParameters& parameters) {
  double values = 0;
  for (const auto& [sides, count] : parameters.by_muon)
    values += count * product(sides.first, sides.second);
  return values;
}

void add_adam(Tape& tape, const TrainingJob& job, double values) {
  // The kernel is bound by its traffic, so narrow moments count as fewer values.
  const RowwiseWork& work = work_of(RowwiseKind::adam);
  const Bytes usual = work.state_read + work.state_written + size_of(job.precision.result);
  const Bytes saved = 4 * (size_of(DType::fp32) - size_of(job.moment_dtype));
  const Rowwise adam{RowwiseKind::adam, rows_of(values * (1 - saved / usual)), flat_width,
                     job.precision.result};
  const Footprint bytes = footprint_of(adam);
  tape.add({.name = "adam",
            .op = adam,
            .weights = {tape.lasting(bytes.weights)},
            .outputs = {tape.lasting(bytes.outputs)}});
}

// Each Newton-Schulz step forms A = X X', then A A, and multiplies X by a mix of the two. Ranks
// that share the state deal out whole matrices, and a tensor-parallel rank takes its own block.
void add_orthogonalization(Tape& tape, const StageParameters& parameters) {
  const Precision precision{DType::bf16, DType::bf16, DType::bf16};
  for (const auto& [sides, count] : parameters.by_muon) {
    const auto [rows, cols] = sides;
    const Count batch = std::llround(std::ceil(count - 1e-9));
    for (int step = 0; step < newton_schulz_steps; ++step) {
      tape.add_alone("muon", Gemm{batch, rows, rows, cols, precision});
      tape.add_alone("muon", Gemm{batch, rows, rows, rows, precision, true, Transposes::nn});
      tape.add_alone("muon", Gemm{batch, rows, cols, rows, precision, true, Transposes::nn});
    }
  }
}

}  // namespace

StageParameters stage_parameters(const TrainingPlan& plan, const TrainingJob& job, Count stage) {
  StageParameters total;
  for (const Count part : job.parts_on(stage)) {
    for (const std::size_t index : plan.parts[part]) {
      const TrainingBlock& block = plan.blocks[index];
      for (const ParameterSet& set : block.parameters) {
        total.weights += set.size / (job.zero == 3 ? set.sharers : 1);
        total.gradients += ratio(set.trained, job.shards_gradients() ? set.sharers : 1);
        total.owned += ratio(set.trained, set.sharers);
      }
      if (!job.muon) continue;
      for (const Matrix& matrix : block.matrices) {
        if (matrix.role == Role::plain) continue;
        total.by_muon[std::minmax(matrix.inputs, matrix.outputs)] +=
            ratio(matrix.copies, block.parameters[matrix.role == Role::expert ? 1 : 0].sharers);
      }
    }
  }
  return total;
}

Bytes optimizer_state(const StageParameters& parameters, const TrainingJob& job) {
  const Bytes master = size_of(job.precision.result) < master_weight ? master_weight : Bytes(0);
  return master * parameters.owned +
         size_of(job.moment_dtype) * (2 * parameters.owned - muon_values(parameters));
}

Dataflow optimizer_graph(const StageParameters& parameters, const TrainingJob& job) {
  Tape tape("optimizer", job.precision.result, false);
  const double owned = parameters.owned;
  const Value gradients{tape.lasting(size_of(job.gradient_dtype()) * parameters.gradients),
                        rows_of(owned), flat_width};
  tape.add({.name = "gradient_norm",
            .op = Rowwise{RowwiseKind::reduce, gradients.rows, flat_width, job.gradient_dtype()},
            .inputs = {gradients.id}});
  if (job.offloads_optimizer) {
    // Gradients go out while the weights that are ready come back.
    tape.add({.name = "optimizer offload",
              .op = Collective{CollectiveKind::host_copy, size_of(job.gradient_dtype()) * owned}});
  } else {
    add_adam(tape, job, owned - muon_values(parameters));
    tape.add_passes("muon", muon_passes, gradients, muon_values(parameters), DType::fp32);
    add_orthogonalization(tape, parameters);
    tape.add_passes("copies", job.software.optimizer_passes, gradients, owned, DType::fp32);
  }
  // Writing zeros is half of a pass.
  tape.add_passes("copies", 0.5, gradients, parameters.gradients, job.gradient_dtype());
  return tape.take_graph();
}

}  // namespace rooftile
