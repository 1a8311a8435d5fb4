#include "scenario/serving/pass_graph.h"

#include "readers/traces/graph_file.h"

namespace rooftile {

std::string inference_graph_text(const Model& model, const Deployment& deployment,
                                 Count prompt_tokens, Count sequences, const GraphTimer& timer) {
  const Machine& machine = timer.machine();
  OperatorGraph graph;
  GraphChain chain(graph);
  const Count copies = deployment.layout.attention_dp;
  for (const bool decodes : {false, true}) {
    const std::string phase = decodes ? "decode " : "prefill ";
    // The other layers' weights pass through the cache between two uses of a layer's.
    const auto append = [&](const Dataflow& flow) {
      chain.append(graph_of(flow, machine, 2 * machine.device.lasting_cache()), 1, phase);
      // A replay gives each kernel only the stack's launch gap.
      double launches = 0;
      for (const Task& task : flow.tasks)
        launches += task.stream == Stream::compute ? timer.cost(task.op).launches : 0;
      const RunTime overhead =
          timer.pause("launch gaps", deployment.software.kernel_overhead * launches, "launch");
      chain.append(graph_of(overhead, GraphNode::Kind::kernel), 1, phase);
    };
    const Count tokens = decodes ? sequences : prompt_tokens;
    append(entry_graph(model, deployment, tokens));
    for (const Layer& layer : model.layers) {
      append(token_graph(model, deployment, layer, tokens));
      append(decodes ? decode_graph(model, deployment, layer, sequences, prompt_tokens + 1)
                     : prefill_graph(model, deployment, layer, 1, prompt_tokens));
      if (copies > 1) append(dispatch_graph(model, deployment, layer, tokens));
      append(expert_graph(model, deployment, layer, decodes ? tokens * copies : tokens));
      chain.append(
          graph_of(timer.small_kernels(layer, deployment.formats.mlp), GraphNode::Kind::kernel), 1,
          phase);
    }
    append(sampling_graph(model, deployment, decodes ? sequences : 1));
  }
  return graph_text(graph, deployment.layout.gpus());
}

}  // namespace rooftile
