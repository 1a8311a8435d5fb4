#include "sim/replay/kernel_guesses.h"

#include <map>

#include "base/text/text.h"

namespace rooftile {
namespace {

// The widest tile that a library picks for a decode step's few tokens. A captured graph is more
// likely to be such a step, so there a wider one passes.
constexpr int widest_decode_tile = 64;
constexpr int widest_captured_tile = 128;

std::vector<KernelGuess> guesses_by_name(const OperatorGraph& graph) {
  std::vector<std::optional<KernelGuess>> parsed(graph.texts.size());
  std::vector<KernelGuess> guesses(graph.nodes.size());
  for (std::size_t at = 0; at < guesses.size(); ++at) {
    const GraphNode& node = graph.nodes[at];
    if (node.kind == GraphNode::Kind::host || node.kind == GraphNode::Kind::join) continue;
    const GraphIndex name = node.kernel != 0 ? node.kernel : node.name;
    if (!parsed[name]) parsed[name] = guess_kernel(graph.text(name));
    guesses[at] = *parsed[name];
  }
  return guesses;
}

// Whether each node was launched as part of a CUDA or HIP graph.
std::vector<bool> captured_nodes(const OperatorGraph& graph) {
  std::vector<bool> captured(graph.nodes.size());
  for (const auto& [earlier, later] : graph.edges) {
    const GraphNode& call = graph.nodes[earlier];
    if (call.kind == GraphNode::Kind::host && contains(graph.text(call.name), "GraphLaunch"))
      captured[later] = true;
  }
  return captured;
}

// `tile` is that of the GEMM before, which made the queries, or 0.
bool decodes(const KernelGuess& attention, int tile, bool is_captured, bool is_split) {
  const bool by_name = attention.bound == LikelyBound::memory;
  const bool is_thin = tile > 0 && tile <= widest_decode_tile;
  if (!attention.serves_both) return by_name || (is_captured && is_thin);
  // Servers capture attention only in their decode steps, and only those split the keys.
  return is_captured || is_split || is_thin || (by_name && tile == 0);
}

}  // namespace

std::vector<KernelGuess> guess_kernels(const OperatorGraph& graph) {
  std::vector<KernelGuess> guesses = guesses_by_name(graph);
  const std::vector<bool> captured = captured_nodes(graph);
  for (std::size_t node = 0; node < guesses.size(); ++node) guesses[node].captured = captured[node];
  struct Rank {
    int tile = 0;
    std::optional<bool> decoding;    // as its latest attention is
    std::vector<std::size_t> first;  // the GEMMs before any attention
  };
  std::map<GraphIndex, Rank> ranks;
  const auto follow_attention = [&](std::size_t gemm, bool decoding) {
    if (decoding &&
        guesses[gemm].tile <= (captured[gemm] ? widest_captured_tile : widest_decode_tile))
      guesses[gemm].bound = LikelyBound::memory;
  };
  for (std::size_t at = 0; at < guesses.size(); ++at) {
    KernelGuess& guess = guesses[at];
    if (guess.finishes || guess.family == KernelFamily::other) continue;
    Rank& rank = ranks[graph.nodes[at].rank];
    if (guess.family == KernelFamily::gemm) {
      rank.tile = guess.tile;
      rank.decoding ? follow_attention(at, *rank.decoding) : rank.first.push_back(at);
    } else if (guess.family == KernelFamily::attention) {
      const bool is_split = at + 1 < guesses.size() && guesses[at + 1].finishes &&
                            guesses[at + 1].family == KernelFamily::attention;
      rank.decoding = decodes(guess, rank.tile, captured[at], is_split);
      guess.bound = *rank.decoding ? LikelyBound::memory : LikelyBound::matrix_units;
      for (const std::size_t gemm : rank.first) follow_attention(gemm, *rank.decoding);
      rank.first.clear();
    }
  }
  return guesses;
}

}  // namespace rooftile
