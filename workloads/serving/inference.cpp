#include "workloads/serving/inference.h"

#include <cmath>
#include <utility>

#include "workloads/layers/decoder.h"

namespace rooftile {
namespace {

// `write` puts the operators for `batch` sequences of `tokens` on the pass's tape.
template <class Write>
Dataflow recorded(const Model& model, const Deployment& deployment, Count batch, Count tokens,
                  Write write) {
  Tape tape("", deployment.formats.flowing(), false);
  // To a layer, a context-parallel rank is one more copy of attention with tokens of its own.
  Layout layout = deployment.layout;
  layout.attention_dp *= std::exchange(layout.cp, 1);
  write(Pass{.model = model,
             .tape = tape,
             .layout = layout,
             .formats = deployment.formats,
             .batch = batch,
             .tokens = tokens,
             .narrow_inputs = deployment.software.fuses_quantization,
             .server = &deployment.software});
  return tape.take_graph();
}

// One of the forms of a layer's mixer or feed-forward part, if it has that part.
template <class Kind>
Dataflow recorded(const Model& model, const Deployment& deployment, const Layer& layer, Count batch,
                  Count tokens, const Kind* kind,
                  void (Kind::*form)(const LayerPass&, const Deployment&) const) {
  if (kind == nullptr) return {};
  return recorded(model, deployment, batch, tokens, [&](const Pass& pass) {
    (kind->*form)({pass, layer, shard_of(model, layer, deployment.sharding())}, deployment);
  });
}

Value residual_stream(const Pass& pass) {
  return pass.tape.value(pass.tokens, pass.model.stream_width());
}

}  // namespace

double Speculation::tokens_per_pass() const {
  if (acceptance == 1) return as_double(tokens + 1);
  return (1 - std::pow(acceptance, tokens + 1)) / (1 - acceptance);
}

std::pair<Model, Deployment> drafter_of(const Model& model, const Deployment& deployment) {
  Model draft = deployment.speculation.draft.value_or(model);
  if (!deployment.speculation.draft) {
    draft.layers =
        model.predictors.count > 0 ? model.predictors.layers : std::vector{model.layers.back()};
  }
  Deployment own = deployment;
  if (deployment.speculation.draft) own.formats = deployment.speculation.draft_formats;
  own.speculation = {};
  own.layout.pp = 1;
  if (draft.experts.count < own.layout.ep) own.layout.ep = 1;
  return {std::move(draft), std::move(own)};
}

Dataflow token_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                     Count tokens) {
  return recorded(model, deployment, 1, tokens, [&](const Pass& pass) {
    run_layer({pass, layer, shard_of(model, layer, deployment.sharding())}, &Sublayer::serve_tokens,
              residual_stream(pass));
  });
}

Dataflow expert_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count tokens) {
  return recorded(model, deployment, layer, 1, tokens, kind_of(layer.feed_forward),
                  &FeedForwardKind::run_experts);
}

Dataflow dispatch_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                        Count tokens) {
  return recorded(model, deployment, layer, 1, tokens, kind_of(layer.feed_forward),
                  &FeedForwardKind::dispatch);
}

Dataflow gather_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count tokens) {
  const Layout& layout = deployment.layout;
  const LayerCache cache = cache_of(model, layer, layout.tp, deployment.kv_dtype);
  const Bytes bytes = (cache.per_token + cache.per_windowed_token) * tokens;
  if (bytes == Bytes(0)) return {};
  return recorded(model, deployment, 1, tokens, [&](const Pass& pass) {
    pass.tape.add(
        {"cp all_gather", layout.over(layout.cp, layout.tp, CollectiveKind::all_gather, bytes)});
  });
}

Dataflow prefill_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                       Count prompts, Count tokens) {
  return recorded(model, deployment, layer, prompts, tokens, kind_of(layer.mixer),
                  &MixerKind::prefill);
}

bool is_linear_in_tokens(const Task& task) {
  return !std::holds_alternative<Attention>(task.op) &&
         !std::holds_alternative<IndexScores>(task.op) &&
         !std::holds_alternative<IndexTopK>(task.op);
}

Dataflow decode_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                      Count sequences, Count context) {
  return recorded(model, deployment, layer, sequences, context, kind_of(layer.mixer),
                  &MixerKind::decode);
}

Dataflow lone_mixer_graph(const Model& model, const Deployment& deployment, const Layer& layer,
                          Count sequences, Count tokens, Count context) {
  return recorded(model, deployment, sequences, tokens, [&](const Pass& common) {
    const MixerKind& mixer = *kind_of(layer.mixer);
    LayerPass pass{common, layer, shard_of(model, layer, deployment.sharding())};
    static_cast<void>(mixer.serve_tokens(pass, pass.tape.value(pass.rows(), model.hidden)));
    if (tokens == 1 && context > 1) {
      pass.tokens = context;
      return mixer.decode(pass, deployment);
    }
    pass.cached_tokens = context - tokens;
    mixer.prefill(pass, deployment);
  });
}

Dataflow entry_graph(const Model& model, const Deployment& deployment, Count tokens) {
  return recorded(model, deployment, 1, tokens, [&](const Pass& pass) {
    const Bytes sent = pass.tape.size(residual_stream(pass)) / pass.layout.tp;
    embed(pass);
    for (Count stage = 1; stage < pass.layout.pp; ++stage)
      pass.tape.add(
          {"pp send_recv", pass.layout.between(stage - 1, stage, deployment.stage_gpus(), sent)});
  });
}

Dataflow sampling_graph(const Model& model, const Deployment& deployment, Count sequences) {
  return recorded(model, deployment, 1, sequences, [&](const Pass& pass) {
    add_sampling(pass, residual_stream(pass), deployment.software.sampling_passes);
  });
}

}  // namespace rooftile
