#include "workloads/training/training.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "workloads/layers/decoder.h"
#include "workloads/pipeline/layer_split.h"

namespace rooftile {
namespace {

DType at_least(DType wanted, DType flowing) {
  return size_of(wanted) > size_of(flowing) ? wanted : flowing;
}

Pass pass_of(const Model& model, const TrainingJob& job, const Precision& precision, Tape& tape) {
  return {.model = model,
          .tape = tape,
          .layout = job.layout,
          .formats = {precision, precision},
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
          .accumulates = job.accumulates(),
          .qlora = job.qlora,
          .expert_groups = job.expert_groups,
          .groups_per_token = job.groups_per_token};
}

Sharding sharding_of(const Layout& layout) { return {layout.tp, layout.ep, layout.expert_tp}; }

Precision wide(const Precision& precision) {
  return size_of(precision.activation) < Bytes(2)
             ? Precision{precision.result, precision.result, precision.result}
             : precision;
}

// `narrow` of the `held` are in matrices that quantisation applies to, and that multiply in
// `format`.
ParameterSet parameter_set(const TrainingJob& job, Count held, Count trained, Count stride,
                           Count narrow = 0, DType format = DType::bf16) {
  const Count holders = job.stage_gpus() / stride;
  const Count group =
      job.zero_group > 0 ? std::max<Count>(1, job.zero_group * job.layout.tp / stride) : holders;
  const Bytes value = size_of(job.precision.result);
  Bytes each = value;
  Bytes each_sent = value;
  if (job.qlora) {
    each = each_sent = size_of(DType::int4);
  } else if (job.software.narrow_weights && size_of(format) < Bytes(2)) {
    // The backward pass needs a second copy, scaled or laid out along the other axis. Only FP8 with
    // one scale for a tensor or a square block gives that without the 16-bit values.
    each = 2 * size_of(format);
    if (format == DType::fp8 || format == DType::fp8_block) each_sent = size_of(format);
  }
  const bool sends_all = job.zero == 3 || trained == held;
  return {held,
          trained,
          holders,
          stride,
          job.zero > 0 ? std::gcd(holders, group) : 1,
          value * (held - narrow) + each * narrow,
          sends_all ? value * (held - narrow) + each_sent * narrow : value * trained};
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
  LayerPass pass{pass_of(model, job, block.precision, tape), block.layer.value_or(Layer())};
  if (block.layer) pass.shard = shard_of(model, pass.layer, sharding_of(job.layout));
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
  if (job.overlaps_experts && std::ranges::any_of(whole.tasks, &Task::moves_tokens)) {
    // The backward pass starts with its exchange, so it goes first.
    block.paired =
        interleaved(part_of(whole, [&](TaskId id) { return id >= middle; }), block.graphs.front());
  }
  for (const Buffer& tensor : whole.tensors) {
    if (tensor.lifetime == Lifetime::transient)
      block.largest = std::max(block.largest, tensor.size);
  }
  block.kept = bytes.kept;
  block.peak = bytes.peak;
  block.deferred = operands_of(whole, deferred);
}

// Activation offloading: a layer's activations go to the host during the next layer's forward pass,
// and come back during that layer's backward pass.
void offload(TrainingBlock& block) {
  const Task copy{.name = "exposed activation offload",
                  .op = Collective{CollectiveKind::host_copy, block.kept},
                  .stream = Stream::host};
  for (const Direction direction : {Direction::forward, Direction::backward}) {
    std::vector<Task>& tasks = block.graphs[static_cast<std::size_t>(direction)].tasks;
    tasks.insert(tasks.begin(), copy);
  }
  // The two directions of the host's link work at once.
  if (!block.paired.tasks.empty()) block.paired.tasks.insert(block.paired.tasks.begin(), copy);
}

TrainingBlock layer_block(const Model& model, const TrainingJob& job, const Layer& layer,
                          const Precision& precision) {
  const Layout& layout = job.layout;
  const LayerShard shard = shard_of(model, layer, sharding_of(layout));
  const Count experts = shard.expert_parameters();
  const Count dense = shard.parameters() - experts;
  Count adapters = 0;
  Count dense_values = 0;
  Count expert_values = 0;
  for (const Matrix& matrix : shard.matrices) {
    if (matrix.role == Role::expert) expert_values += matrix.values();
    if (matrix.role != Role::attention && matrix.role != Role::mlp) continue;
    adapters += job.lora_rank * (matrix.inputs + matrix.outputs);
    dense_values += matrix.values();
  }
  const bool frozen = job.lora_rank > 0;
  return {
      .layer = layer,
      .precision = precision,
      .parameters = {parameter_set(job, dense + adapters, frozen ? adapters : dense, layout.tp,
                                   dense_values, precision.weight),
                     parameter_set(job, experts, frozen ? 0 : experts, layout.ep * layout.expert_tp,
                                   expert_values, precision.weight)},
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

}  // namespace

std::vector<Layer> trained_layers(const Model& model, Count predictors) {
  std::vector<Layer> layers = model.layers;
  for (Count module = 0; module < predictors; ++module)
    layers.insert(layers.end(), model.predictors.layers.begin(), model.predictors.layers.end());
  return layers;
}

std::vector<Count> part_layers(const Model& model, const TrainingJob& job) {
  const Count predicting = job.predictors * std::ssize(model.predictors.layers);
  if (std::vector<Count> given = job.chunk_layers; !given.empty()) {
    given.back() += predicting;
    return given;
  }
  const Count parts = job.schedule->parts(job.pipeline());
  if (!job.software.balances_work) return deal_layers(model.depth() + predicting, parts);
  return deal_work(model.depth() + predicting, parts,
                   product(2, model.vocab, model.hidden, 1 + job.predictors) /
                       layer_flops(model, model.layers.back(), 1).first);
}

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
  // A head on another stage than the embedding keeps its own copy of that, if the two are tied or
  // if prediction modules look up the next tokens.
  const bool copies_embedding =
      (model.tied_embeddings || job.predictors > 0) &&
      job.stages_with(0) != job.stages_with(job.schedule->parts(job.pipeline()) - 1);
  plan.blocks[head_block].parameters[0] =
      whole_set(ends.head_parameters + (copies_embedding ? ends.head.values() : 0));
  plan.blocks[head_block].matrices = {ends.head};
  for (TrainingBlock& end : plan.blocks) end.precision = wide(job.precision);
  if (copies_embedding && job.lora_rank == 0)
    plan.tied_gradients = size_of(job.reduction_dtype()) * ends.head.values();

  const std::vector<Layer> layers = trained_layers(model, job.predictors);
  Count index = 0;
  for (const Count count : part_layers(model, job)) {
    std::vector<std::size_t>& chunk = plan.parts.emplace_back();
    for (const Count end = index + count; index < end; ++index) {
      const bool is_wide = job.wide_layers > 0 && index >= model.depth() - job.wide_layers;
      const Precision precision = is_wide ? wide(job.precision) : job.precision;
      auto block = std::ranges::find_if(plan.blocks, [&](const TrainingBlock& known) {
        return known.layer == layers[index] && known.precision == precision;
      });
      if (block == plan.blocks.end())
        block = plan.blocks.insert(block, layer_block(model, job, layers[index], precision));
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
  add_graphs(model, job, plan.blocks[head_block], [&](const Pass& pass, const Value& input) {
    add_loss(pass, input);
    // Each prediction module has its own loss, through the same head.
    for (Count module = 0; module < job.predictors; ++module)
      add_loss(pass, pass.tape.value_like(input));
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

Flops model_flops_per_token(const Model& model, Count seq, bool frozen, Count predictors) {
  const double products = frozen ? 2 : 3;
  double total = products * product(2, model.vocab, model.hidden, 1 + predictors);
  std::vector<LayerKind> kinds = layer_kinds(model);
  for (const Layer& layer : model.predictors.layers) kinds.push_back({layer, predictors});
  for (const auto& [layer, count] : kinds) {
    const auto [weights, scores] = layer_flops(model, layer, seq);
    total += as_double(count) * (products * weights + 3 * scores);
  }
  return Flops(total);
}

}  // namespace rooftile
