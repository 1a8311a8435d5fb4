#include "sim/replay/decode_passes.h"

#include <algorithm>
#include <functional>
#include <map>

namespace rooftile {
namespace {

// A pass and a rank's kernels are both spelt with a letter for each GEMM or attention kernel, so
// that finding one in the other is a search for text.
constexpr char gemm_letter = 'G';
constexpr char decode_letter = 'A';
constexpr char prefill_letter = 'P';

enum class SharedExperts : std::uint8_t { after_router, before_router, among_routed };

// The ways in which servers differ in the GEMMs that they launch for a layer.
struct Form {
  bool splits_queries = false;  // from the keys and values
  bool splits_gate = false;     // from the MLP's other first matrix
  SharedExperts shared = SharedExperts::after_router;
};

struct Spelt {
  std::string letters;
  std::vector<std::size_t> steps;  // of each letter; an operator's kernels have the same
  std::vector<std::size_t> ops;    // of each step
  std::vector<std::size_t> experts;
  std::vector<std::size_t> collectives;
};

class PassSpeller {
 public:
  PassSpeller(const Model& model, Deployment deployment, const Machine& machine, Count batch,
              Count context, std::vector<PassOperator>& operators)
      : machine_(machine), operators_(operators), gated_(model.gated_mlp) {
    // The shared experts then come with the layer's other GEMMs, and not on a stream of their own.
    deployment.software.overlaps = {};
    for (const Layer& layer : model.layers) {
      std::vector<std::size_t> own = ops_of(token_graph(model, deployment, layer, batch));
      // A server's graphs leave out what depends on the sequences, which goes where its result is
      // used.
      const std::vector<std::size_t> core =
          ops_of(decode_graph(model, deployment, layer, batch, context));
      own.insert(find_named(own, "attention_out"), core.begin(), core.end());
      std::ranges::copy(ops_of(expert_graph(model, deployment, layer, batch)),
                        std::back_inserter(own));
      layers_.push_back(std::move(own));
    }
    const Dataflow last = sampling_graph(model, deployment, batch);
    head_ = ops_of(part_of(last, [&](TaskId task) {
              return last.tasks[task].name == "lm_head";
            })).front();
  }

  [[nodiscard]] Spelt spell(const Form& form) const {
    Spelt spelt;
    for (std::vector<std::size_t> layer : layers_) {
      const auto router = layer.begin() + (find_named(layer, "router") - layer.cbegin());
      const auto is_shared = [&](std::size_t op) {
        return operators_[op].name.starts_with("mlp_");
      };
      if (form.shared == SharedExperts::before_router)
        std::stable_partition(router, layer.end(), is_shared);
      if (form.shared == SharedExperts::among_routed)
        layer.erase(std::remove_if(router, layer.end(), is_shared), layer.end());
      for (const std::size_t op : layer) add(op, form, spelt);
    }
    add(head_, form, spelt);
    return spelt;
  }

 private:
  [[nodiscard]] std::vector<std::size_t>::const_iterator find_named(
      const std::vector<std::size_t>& ops, std::string_view name) const {
    return std::ranges::find_if(ops, [&](std::size_t op) { return operators_[op].name == name; });
  }

  std::vector<std::size_t> ops_of(const Dataflow& flow) {
    // The other layers' weights pass through the cache between two uses of a layer's.
    const OperatorGraph graph = graph_of(flow, machine_, 2 * machine_.device.lasting_cache());
    std::vector<std::size_t> ops;
    for (const GraphNode& node : graph.nodes) {
      const Shape& shape = graph.shapes[node.shape];
      if (family_of(shape.op) == KernelFamily::other) continue;
      const auto [entry, fresh] =
          indices_.try_emplace({graph.text(node.name), shape.op}, operators_.size());
      if (fresh) operators_.push_back({graph.text(node.name), shape});
      ops.push_back(entry->second);
    }
    return ops;
  }

  void add(std::size_t op, const Form& form, Spelt& spelt) const {
    const auto& [name, shape] = operators_[op];
    if (std::holds_alternative<Experts>(shape.op)) return spelt.experts.push_back(op);
    if (std::holds_alternative<Collective>(shape.op)) return spelt.collectives.push_back(op);
    const bool is_gemm = std::holds_alternative<Gemm>(shape.op);
    if (!is_gemm && !std::holds_alternative<Attention>(shape.op)) return;
    std::size_t kernels = 1;
    if (form.splits_queries && name == "qkv") kernels = 3;
    if (form.splits_queries && name == "latent_down") kernels = 2;
    if (form.splits_gate && gated_ && name == "mlp_up") kernels = 2;
    spelt.letters.append(kernels, is_gemm ? gemm_letter : decode_letter);
    spelt.steps.insert(spelt.steps.end(), kernels, spelt.ops.size());
    spelt.ops.push_back(op);
  }

  const Machine& machine_;
  std::vector<PassOperator>& operators_;
  bool gated_;
  std::map<std::pair<std::string, Operator>, std::size_t> indices_;
  std::vector<std::vector<std::size_t>> layers_;
  std::size_t head_ = 0;
};

struct RankKernels {
  std::vector<GraphIndex> nodes;
  std::string letters;
  std::vector<std::size_t> places;  // of each letter, among `nodes`
};

std::vector<RankKernels> spell_ranks(const OperatorGraph& graph,
                                     const std::vector<KernelGuess>& guesses) {
  std::map<GraphIndex, std::vector<GraphIndex>> nodes;
  for (GraphIndex at = 0; at < std::ssize(graph.nodes); ++at) {
    const GraphNode& node = graph.nodes[at];
    if (node.kind == GraphNode::Kind::kernel && node.recorded > Seconds(0))
      nodes[node.rank].push_back(at);
  }
  std::vector<RankKernels> ranks;
  for (auto& [number, own] : nodes) {
    RankKernels& rank = ranks.emplace_back(RankKernels{std::move(own)});
    int tile = 0;
    for (std::size_t place = 0; place < rank.nodes.size(); ++place) {
      const KernelGuess& guess = guesses[rank.nodes[place]];
      const bool is_gemm = guess.family == KernelFamily::gemm;
      if (guess.finishes || guess.runs_experts ||
          (!is_gemm && guess.family != KernelFamily::attention))
        continue;
      if (is_gemm) tile = guess.tile;
      // In a server's captured graph or after a thin GEMM, attention of any name decodes.
      const bool decodes = guess.captured || guess.bound == LikelyBound::memory ||
                           (tile > 0 && tile < least_full_tile);
      rank.letters += is_gemm ? gemm_letter : decodes ? decode_letter : prefill_letter;
      rank.places.push_back(place);
    }
  }
  return ranks;
}

// Where passes begin among a rank's letters. The last one's head may be missing. Between the
// attention of two passes lie a head and the GEMMs on either side of it, so with fewer than those
// the layers go on, and are of a deeper model.
std::vector<std::size_t> starts_of(const std::string& pass, const std::string& rank) {
  const std::size_t first = pass.find(decode_letter);
  const std::size_t last = pass.rfind(decode_letter);
  if (first == std::string::npos) return {};
  const std::size_t between = first + pass.size() - 1 - last;
  const std::boyer_moore_searcher searcher(pass.begin(), pass.end() - 1);
  std::vector<std::size_t> starts;
  for (auto at = rank.begin(); (at = std::search(at, rank.end(), searcher)) != rank.end();) {
    const auto start = static_cast<std::size_t>(at - rank.begin());
    const std::size_t before =
        start > 0 ? rank.find_last_not_of(gemm_letter, start - 1) : std::string::npos;
    const std::size_t after = rank.find_first_not_of(gemm_letter, start + last + 1);
    const bool is_whole = (before == std::string::npos || start + first - before > between) &&
                          (after == std::string::npos || after - start - last > between);
    if (is_whole) starts.push_back(start);
    at += is_whole ? std::ssize(pass) - 1 : 1;
  }
  return starts;
}

// Deals `kernels` evenly over `ops`, in order, if their numbers allow it.
void deal(const std::vector<GraphIndex>& kernels, const std::vector<std::size_t>& ops,
          FoundPasses& to) {
  if (ops.empty() || kernels.empty() || kernels.size() % ops.size() != 0) return;
  const std::ptrdiff_t each = std::ssize(kernels) / std::ssize(ops);
  auto next = kernels.begin();
  for (const std::size_t op : ops) {
    to.found.push_back({op, {next, next + each}});
    next += each;
  }
}

void add_pass(const Spelt& pass, const RankKernels& rank, std::size_t start,
              const std::vector<KernelGuess>& guesses, FoundPasses& to) {
  const std::size_t letters = std::min(pass.letters.size(), rank.letters.size() - start);
  const std::size_t first = to.found.size();
  std::vector<GraphIndex> experts;
  std::vector<GraphIndex> collectives;
  std::size_t gemm = 0;
  const std::size_t last_place = rank.places[start + letters - 1];
  for (std::size_t letter = 0, place = rank.places[start];
       place <= last_place || (place < rank.nodes.size() && guesses[rank.nodes[place]].finishes);
       ++place) {
    const GraphIndex node = rank.nodes[place];
    const KernelGuess& guess = guesses[node];
    if (letter < letters && place == rank.places[start + letter]) {
      const std::size_t step = pass.steps[letter];
      if (first + step == to.found.size()) to.found.push_back({pass.ops[step]});
      to.found.back().kernels.push_back(node);
      if (pass.letters[letter++] == gemm_letter) gemm = pass.ops[step];
    } else if (guess.runs_experts) {
      experts.push_back(node);
    } else if (guess.family == KernelFamily::communication) {
      collectives.push_back(node);
    } else if (guess.finishes && guess.family == guesses[to.found.back().kernels.front()].family) {
      to.found.back().kernels.push_back(node);
    } else {
      to.between.emplace_back(node, gemm);
    }
  }
  deal(experts, pass.experts, to);
  if (collectives.size() == pass.collectives.size()) deal(collectives, pass.collectives, to);
  ++to.passes;
}

// Two forms may be spelt alike. The right one has the longest kernels on the largest operators,
// which makes this sum largest.
double agreement(const OperatorGraph& graph, const FoundPasses& passes,
                 const std::vector<PassOperator>& operators) {
  double sum = 0;
  for (const auto& [op, kernels] : passes.found) {
    Seconds recorded;
    for (const GraphIndex kernel : kernels) recorded += *graph.nodes[kernel].recorded;
    sum += recorded.value() * footprint_of(operators[op].shape.op).total().value();
  }
  return sum;
}

}  // namespace

FoundPasses find_decode_passes(const OperatorGraph& graph, const std::vector<KernelGuess>& guesses,
                               const Model& model, const Deployment& deployment,
                               const Machine& machine, Count batch, Count context) {
  std::vector<PassOperator> operators;
  const PassSpeller speller(model, deployment, machine, batch, context, operators);
  const std::vector<RankKernels> ranks = spell_ranks(graph, guesses);
  FoundPasses best;
  std::pair<Count, double> best_score;
  for (const SharedExperts shared :
       {SharedExperts::after_router, SharedExperts::before_router, SharedExperts::among_routed}) {
    for (const int splits : {0, 1, 2, 3}) {
      const Spelt pass = speller.spell({splits % 2 == 1, splits / 2 == 1, shared});
      FoundPasses own;
      for (const RankKernels& rank : ranks) {
        for (const std::size_t start : starts_of(pass.letters, rank.letters))
          add_pass(pass, rank, start, guesses, own);
      }
      const std::pair score(own.passes, agreement(graph, own, operators));
      if (score <= best_score) continue;
      best_score = score;
      best = std::move(own);
    }
  }
  const std::string fused = speller.spell({}).letters;
  best.attentions = std::ranges::count(fused, decode_letter);
  best.gemms = std::ranges::count(fused, gemm_letter);
  for (const RankKernels& rank : ranks) {
    best.traced_attentions =
        std::max<Count>(best.traced_attentions, std::ranges::count(rank.letters, decode_letter));
    best.traced_gemms =
        std::max<Count>(best.traced_gemms, std::ranges::count(rank.letters, gemm_letter));
  }
  best.operators = operators;
  return best;
}

}  // namespace rooftile
