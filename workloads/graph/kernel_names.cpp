#include "workloads/graph/kernel_names.h"

#include <algorithm>
#include <charconv>

#include "base/text/text.h"

namespace rooftile {
namespace {

constexpr std::size_t longest_name = 80;

bool has_any(const std::string& name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(name, part); });
}

// The shorter side of the first MxN in the name, such as "128x16", or 0.
int tile_in(const std::string& name) {
  const char* end = name.data() + name.size();
  for (const char* at = name.data(); at < end; ++at) {
    int rows = 0;
    int columns = 0;
    const auto [rest, failure] = std::from_chars(at, end, rows);
    if (failure != std::errc()) continue;
    if (rest < end && *rest == 'x' && std::from_chars(rest + 1, end, columns).ec == std::errc())
      return std::min(rows, columns);
    at = rest - 1;
  }
  return 0;
}

DType operands_in(const std::string& name) {
  if (has_any(name, {"e4m3", "e5m2", "fp8", "f8bs"})) return DType::fp8;
  if (has_any(name, {"tf32", "tensorop_s1688gemm"})) return DType::tf32;
  return has_any(name, {"sgemm", "scudnn", "ffma", "simt"}) ? DType::fp32 : DType::bf16;
}

// A demangled name up to its parameters, whose types say nothing of what the kernel does.
std::string without_parameters(std::string_view written) {
  std::string name = replace_all(std::string(written), "(anonymous namespace)::", "");
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '(' && depth == 0) return name.substr(0, at);
    if (name[at] == '<') ++depth;
    if (name[at] == '>' && depth > 0) --depth;
  }
  return name;
}

// `function` is the name without its namespaces and template arguments.
std::optional<KernelGuess> attention_in(const std::string& name, const std::string& function) {
  KernelGuess guess{.family = KernelFamily::attention, .dtype = operands_in(name)};
  // SGLang's Triton kernels, TensorRT-LLM's XQA and AITER's assembly do not say "attention".
  const bool is_unnamed = has_any(function, {"fwd_kernel_stage", "fwd_grouped_kernel_stage",
                                             "kernel_mha", "mla_a16w", "mla_a8w", "mla_dec"}) ||
                          function.starts_with("pa_") || has_any(name, {"pa_bf16_", "pa_fp16_"});
  const bool merges = has_any(function, {"mergestate", "merge_state", "merge_attn_states",
                                         "reduce_segments", "mla_reduce"});
  if (!is_unnamed && !merges) {
    if (!has_any(name, {"flash", "fmha", "attn", "attention", "sdpa", "mmha", "withpagedkvcache",
                        "withraggedkvcache", "withkvcache"}))
      return std::nullopt;
    // The small kernels around attention are often in its namespace, or named after it.
    if (has_any(function, {"reshape_and_cache", "concat_and_cache", "append", "metadata", "prepare",
                           "indices", "rotary", "norm"}))
      return KernelGuess();
  }
  guess.finishes = merges || has_any(name, {"fwdcombine"}) ||
                   has_any(function, {"combine", "reduce", "reduction", "kernel_stage2"});
  const bool is_backward = has_any(name, {"bwd", "backward"});
  const bool is_split = contains(function, "splitkv");
  const bool decodes =
      (is_unnamed && !contains(function, "prefill")) || guess.finishes ||
      has_any(name, {"paged_attention", "pagedattention", "decode", "mmha", "masked_multihead",
                     "forgen", "unified_attention_3d", "splitkv_mla", "fmhamla"});
  const bool mostly_decodes = is_split || contains(function, "unified_attention");
  guess.serves_both =
      !decodes && !is_backward &&
      (mostly_decodes || has_any(name, {"flashattnfwd", "prefillwithpagedkvcache"}));
  if (!decodes && !mostly_decodes) guess.bound = LikelyBound::matrix_units;
  return guess;
}

std::optional<KernelGuess> gemm_in(const std::string& name, const std::string& function) {
  KernelGuess guess{.family = KernelFamily::gemm};
  guess.finishes = has_any(name, {"splitkreduce", "postgsu"});
  if (guess.finishes) return guess;
  if (has_any(name, {"gemv", "wvsplitk", "wvspltk", "llgemm", "router_gemm", "fused_a_gemm"})) {
    guess.tile = 1;
    return guess;
  }
  if (!has_any(name, {"gemm", "cijk_", "nvjet", "xmma", "matmul", "bmm_", "scudnn", "wgrad",
                      "dgrad", "fprop", "convolve", "marlin", "machete", "fused_moe", "fmoe",
                      "moe_stage", "triton_tem_"}) ||
      has_any(function, {"scale_1x", "gemm_starts", "gemm_data", "sorting", "problem_sizes"}))
    return std::nullopt;
  guess.runs_experts = has_any(name, {"moe", "groupproblemshape", "grouped_gemm", "groupedgemm",
                                      "matmul_ogs", "gemmtype)1", "gemmtype)2"}) ||
                       function.starts_with("bmm_");
  guess.tile = tile_in(name);
  guess.dtype = operands_in(name);
  if (guess.tile == 0 || guess.tile >= least_full_tile) guess.bound = LikelyBound::matrix_units;
  return guess;
}

}  // namespace

KernelGuess guess_kernel(std::string_view written) {
  // FlashInfer has kernels of every kind, and Inductor names an element-wise kernel or a reduction
  // after the operators around it.
  const std::string name = replace_all(lower(without_parameters(written)), "flashinfer", "");
  if (has_any(name, {"triton_poi_", "triton_red_", "triton_per_"})) return {};
  if (has_any(name, {"memcpy htod", "memcpy dtoh", "hosttodevice", "devicetohost"}))
    return {KernelFamily::other, LikelyBound::host_link};
  if (has_any(name, {"nccl", "rccl", "all_reduce", "allreduce", "all_gather", "allgather",
                     "reduce_scatter", "alltoall", "all_to_all", "cross_device_reduce", "deep_ep",
                     "memcpy ptop"}))
    return {KernelFamily::communication, LikelyBound::links};
  if (has_any(name, {"nchwtonhwc", "nhwctonchw", "elementwise", "transpose"}))
    return {.rearranges = true};
  const std::string function = lower(short_kernel_name(written));
  if (const auto attention = attention_in(name, function)) return *attention;
  return gemm_in(name, function).value_or(KernelGuess());
}

std::string short_kernel_name(std::string_view written) {
  if (written.starts_with("Mem")) return std::string(written);
  const std::string plain = without_parameters(written);
  std::string name;
  int depth = 0;
  for (const char c : plain) {
    depth += c == '<' ? 1 : 0;
    if (depth == 0) name += c;
    depth -= c == '>' && depth > 0 ? 1 : 0;
  }
  if (contains(plain, "cutlass::Kernel") && contains(plain, "<"))
    name = plain.substr(plain.find('<') + 1, plain.find('>') - plain.find('<') - 1);
  name.erase(0, name.find_last_of(": ") + 1);
  // The name is not cut inside a UTF-8 character.
  std::size_t length = std::min(name.size(), longest_name);
  while (length < name.size() && (name[length] & 0xc0) == 0x80) ++length;
  return name.empty() ? std::string(written) : name.substr(0, length);
}

}  // namespace rooftile
