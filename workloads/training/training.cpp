#include "workloads/training/training.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "workloads/layers/decoder.h"
#include "workloads/pipeline/layer_split.h"

namespace rooftile {
namespace {

// The optimizer sees its parameters as one flat array, in rows of this many.
constexpr Count flat_width = 4096;

DType at_least(DType wanted, DType flowing) {
  return size_of(wanted) > size_of(flowing) ? wanted : flowing;
}

Pass pass_of(const Model& model, const TrainingJob& job, Tape& tape) {
  return {.model = model,
          .tape = tape,
          .layout = job.layout,
          .formats = {job.precision, job.precision},
          .batch = job.micro_batch,
          .tokens = job.seq,
          .software = job.software,
          .sequence_parallel = job.sequence_parallel,
          .flash = job.flash,
          .recompute = job.recompute,
          .context_method = job.context_method,
          .lora_rank = job.lora_rank,
          .routing = job.routing,
          .gradient_dtype = job.gradient_dtype(),
          .accumulates = job.accumulates()};
}

ParameterSet parameter_set(const TrainingJob& job, Count held, Count trained, Count stride) {
  const Count holders = job.stage_gpus() / stride;
  const Count group =
      job.zero_group > 0 ? std::max<Count>(1, job.zero_group * job.layout.tp / stride) : holders;
  return {held, trained, holders, stride, job.zero > 0 ? std::gcd(holders, group) : 1};
}

Bytes operands_of(const Dataflow& graph, const std::function<bool(TaskId)>& wanted) {
  std::set<TensorId> read;
  for (TaskId id = 0; id < graph.tasks.size(); ++id) {
    const Task& task = graph.tasks[id];
    if (wanted(id) && !task.weights.empty())
      read.insert({task.inputs.front(), task.weights.front()});
  }
  Bytes total;
  for (const TensorId tensor : read) total += graph.tensors[tensor].size;
  return total;
}

// `forward` writes the forward pass, and returns its result if a gradient will come for one.
template <class Forward>
void add_graphs(const Model& model, const TrainingJob& job, TrainingBlock& block, Forward forward) {
  Tape tape("forward", job.precision.result, true);
  LayerPass pass{pass_of(model, job, tape), block.layer.value_or(Layer())};
  if (block.layer) pass.shard = shard_of(model, pass.layer, {job.layout.tp, job.layout.ep});
  const std::optional<Value> output =
      forward(pass, tape.value(pass.own_rows(), model.stream_width()));
  const std::size_t middle = tape.tasks();
  if (output) tape.add_gradient(*output, tape.value_like(*output));
  tape.run_backward();
  const Dataflow whole = tape.take_graph();
  const auto deferred = [&](TaskId id) {
    return job.schedule->splits_backward() && whole.tasks[id].deferrable;
  };
  const TransientBytes bytes = transient_bytes(whole, middle);
  block.graphs = {part_of(whole, [&](TaskId id) { return id < middle; }),
                  part_of(whole, [&](TaskId id) { return id >= middle && !deferred(id); }),
                  part_of(whole, deferred)};
  block.kept = bytes.kept;
  block.peak = bytes.peak;
  block.deferred = operands_of(whole, deferred);
}

// Activation offloading: a layer's activations go to the host during the next layer's forward pass,
// and come back during that layer's backward pass.
void offload(TrainingBlock& block) {
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    std::vector<Task>& tasks = block.graphs[static_cast<std::size_t>(direction)].tasks;
    tasks.insert(tasks.begin(), {.name = "exposed activation offload",
                                 .op = Collective{CollectiveKind::host_copy, block.kept},
                                 .stream = Stream::host});
  }
}

TrainingBlock layer_block(const Model& model, const TrainingJob& job, const Layer& layer) {
  const LayerShard shard = shard_of(model, layer, {job.layout.tp, job.layout.ep});
  const Count experts = shard.expert_parameters();
  const Count dense = shard.parameters() - experts;
  Count adapters = 0;
  for (const Matrix& matrix : shard.matrices) {
    if (matrix.role == Role::attention || matrix.role == Role::mlp)
      adapters += job.lora_rank * (matrix.inputs + matrix.outputs);
  }
  const bool frozen = job.lora_rank > 0;
  return {
      .layer = layer,
      .parameters = {parameter_set(job, dense + adapters, frozen ? adapters : dense, job.layout.tp),
                     parameter_set(job, experts, frozen ? 0 : experts, job.layout.ep)},
      .matrices = shard.matrices};
}

// Matrix FLOP of one token's forward pass: of the weights, and of the scores.
std::pair<double, double> layer_flops(const Model& model, const Layer& layer, Count seq) {
  const LayerShard shard = shard_of(model, layer, {});
  double weights = 0;
  for (const Matrix& matrix : shard.matrices) {
    weights += product(2, matrix.inputs, matrix.outputs,
                       matrix.role == Role::expert ? model.experts.top_k : matrix.copies);
  }
  const MixerKind* mixer = kind_of(layer.mixer);
  return {weights, mixer != nullptr ? mixer->core_flops(model, layer, seq) : 0};
}

std::vector<Count> chunk_layers(const Model& model, const TrainingJob& job) {
  if (!job.chunk_layers.empty()) return job.chunk_layers;
  const Count parts = job.schedule->parts(job.pipeline());
  if (!job.software.balances_work) return deal_layers(model.depth(), parts);
  return deal_work(
      model.depth(), parts,
      product(2, model.vocab, model.hidden) / layer_flops(model, model.layers.back(), 1).first);
}

}  // namespace

std::vector<Count> TrainingJob::parts_on(Count stage) const {
  std::vector<Count> parts(vpp);
  for (Count chunk = 0; chunk < vpp; ++chunk)
    parts[chunk] = schedule->part_on(pipeline(), stage, chunk);
  return parts;
}

std::vector<Count> TrainingJob::stages_with(Count part) const {
  std::vector<Count> stages;
  for (Count stage = 0; stage < layout.pp; ++stage) {
    for (Count chunk = 0; chunk < vpp; ++chunk) {
      if (schedule->part_on(pipeline(), stage, chunk) == part) stages.push_back(stage);
    }
  }
  return stages;
}

DType TrainingJob::gradient_dtype() const {
  return at_least(software.gradient_dtype, precision.result);
}
DType TrainingJob::reduction_dtype() const {
  return at_least(software.reduction_dtype, precision.result);
}

TrainingPlan plan_parameters(const Model& model, const TrainingJob& job) {
  const Layout& layout = job.layout;
  const Ends ends = ends_of(model, layout.tp);
  const auto whole_set = [&](Count held) {
    return parameter_set(job, held, job.lora_rank > 0 ? 0 : held, layout.tp);
  };
  TrainingPlan plan{.blocks = std::vector<TrainingBlock>(2)};
  // Even without sequence parallelism each rank sends 1 / tp, which the receivers all-gather.
  plan.boundary = size_of(job.precision.result) *
                  product(job.micro_batch, ceil_div(job.seq, layout.cp), model.stream_width()) /
                  layout.tp;
  plan.blocks[embedding_block].parameters[0] = whole_set(ends.embedding_parameters);
  // A head on another stage than the embedding keeps its own copy of tied embeddings.
  const bool copies_embedding =
      model.tied_embeddings &&
      job.stages_with(0) != job.stages_with(job.schedule->parts(job.pipeline()) - 1);
  plan.blocks[head_block].parameters[0] =
      whole_set(ends.head_parameters + (copies_embedding ? ends.head.values() : 0));
  plan.blocks[head_block].matrices = {ends.head};
  if (copies_embedding && job.lora_rank == 0)
    plan.tied_gradients = size_of(job.reduction_dtype()) * ends.head.values();

  auto layer = model.layers.begin();
  for (const Count count : chunk_layers(model, job)) {
    std::vector<std::size_t>& chunk = plan.parts.emplace_back();
    for (const auto end = layer + count; layer != end; ++layer) {
      auto block = std::ranges::find(plan.blocks, std::optional(*layer), &TrainingBlock::layer);
      if (block == plan.blocks.end())
        block = plan.blocks.insert(block, layer_block(model, job, *layer));
      chunk.push_back(block - plan.blocks.begin());
    }
  }
  plan.parts.front().insert(plan.parts.front().begin(), embedding_block);
  plan.parts.back().push_back(head_block);
  return plan;
}

TrainingPlan plan_training(const Model& model, const TrainingJob& job) {
  TrainingPlan plan = plan_parameters(model, job);
  add_graphs(model, job, plan.blocks[embedding_block],
             [](const Pass& pass, const Value&) { return embed(pass); });
  add_graphs(model, job, plan.blocks[head_block], [](const Pass& pass, const Value& input) {
    add_loss(pass, input);
    return std::optional<Value>();
  });
  for (TrainingBlock& block : plan.blocks) {
    if (!block.layer) continue;
    const auto layer = [](const LayerPass& pass, const Value& input) {
      return run_layer(pass, &Sublayer::train, input);
    };
    add_graphs(model, job, block, layer);
    if (job.routing.kind != Routing::Kind::balanced) {
      // Each layer has its own busiest GPU, so over many layers a GPU keeps the mean load.
      TrainingJob even = job;
      even.routing = {Routing::Kind::balanced};
      TrainingBlock mean = block;
      add_graphs(model, even, mean, layer);
      block.kept = mean.kept;
    }
    if (job.offloads_activations) offload(block);
  }
  return plan;
}

Dataflow optimizer_graph(const TrainingJob& job, double owned, double with_gradients) {
  Tape tape("optimizer", job.precision.result, false);
  const auto rows_of = [](double values) {
    return std::max<Count>(1, std::llround(std::ceil(values / flat_width)));
  };
  const Count rows = rows_of(owned);
  const Value gradients{tape.lasting(size_of(job.gradient_dtype()) * with_gradients), rows,
                        flat_width};
  tape.add({.name = "gradient_norm",
            .op = Rowwise{RowwiseKind::reduce, rows, flat_width, job.gradient_dtype()},
            .inputs = {gradients.id}});
  if (job.offloads_optimizer) {
    // Gradients go out while the weights that are ready come back.
    tape.add({.name = "optimizer offload",
              .op = Collective{CollectiveKind::host_copy, size_of(job.gradient_dtype()) * owned}});
  } else {
    const Rowwise adam{RowwiseKind::adam, rows, flat_width, job.precision.result};
    const Footprint bytes = footprint_of(adam);
    tape.add({.name = "adam",
              .op = adam,
              .weights = {tape.lasting(bytes.weights)},
              .outputs = {tape.lasting(bytes.outputs)}});
    tape.add_passes("copies", job.software.optimizer_passes, gradients, owned, DType::fp32);
  }
  // Writing zeros is half of a pass.
  tape.add_passes("copies", 0.5, gradients, with_gradients, job.gradient_dtype());
  return tape.take_graph();
}

Flops model_flops_per_token(const Model& model, Count seq, bool frozen) {
  const double products = frozen ? 2 : 3;
  double total = products * product(2, model.vocab, model.hidden);
  for (const auto& [layer, count] : layer_kinds(model)) {
    const auto [weights, scores] = layer_flops(model, layer, seq);
    total += as_double(count) * (products * weights + 3 * scores);
  }
  return Flops(total);
}

}  // namespace rooftile
