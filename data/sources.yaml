# How each publisher took its measurements. An entry holds for every `source` that starts with its
# name, in which a dot counts as a dash. A $ stands for the end of the source.
version: 1
sources:
  aiconfigurator:
    # Its lone sparse kernels are those for prompts, and all their queries take the first keys.
    defaults: {cache: warm, launch: graph, load: burst, paged: false, scattered: false}
    benchmarks:
      sglang: {constant_weights: [gemm, moe]}
      trtllm: {constant_weights: [moe]}
      vllm: {constant_weights: [gemm, moe]}
  aiter: {defaults: {cache: cold, launch: none, load: burst}}
  ali-mi300-tuned: {defaults: {cache: warm, launch: none, load: burst}}
  # Triton's do_bench calls a kernel for 100 ms, and overwrites 256 MB before each call.
  autoheuristic: {defaults: {cache: dirty, launch: eager, load: sustained, pause_us: 120}}
  explore-gemm: {defaults: {cache: warm, launch: eager, load: burst}}
  flashgpu-sim: {defaults: {cache: cold, launch: none, load: burst}}
  semianalysis: {defaults: {cache: warm, launch: graph, load: burst}}
  gpu-tpu-pedia: {defaults: {cache: warm, launch: eager, load: burst}}
  hipkittens: {defaults: {cache: warm, launch: eager, load: sustained}}
  llmcompass: {defaults: {cache: warm, launch: eager, load: burst}}
  neusight: {defaults: {cache: warm, launch: eager, load: burst}}
  tracelens: {defaults: {cache: cold, launch: none, load: sustained}}
  # The layer's kernels are launched from Python, under a profiler.
  vidur: {defaults: {cache: warm, launch: none, load: sustained, pause_us: 25}}
  megatron-sc21: {releases: [megatron@2021]}
  megatron-recompute: {releases: [megatron@2022]}
  # The rates of DeepSeek-V3 imply its prediction module only in the tables that name their release.
  megatron-bridge$: {releases: [nemo@26.04], defaults: {mtp_modules: 0}}
  megatron-bridge-26-04: {releases: [nemo@26.04]}
  megatron-bridge-26-06: {releases: [nemo@26.04]}
  dgxc: {releases: [nemo@25.04]}
  simumax: {defaults: {cp_method: all_to_all}}
  aiconfigurator-sglang: {defaults: {length_spread: 0}}
  aiconfigurator-sglang-0-5-1-: {releases: [sglang@0.5.2]}
  aiconfigurator-trtllm: {defaults: {length_spread: 0}}
  aiconfigurator-trtllm-1-0: {releases: [trtllm@1.1]}
  aiconfigurator-vllm-0-12: {releases: [vllm@0.10]}
  argonne: {releases: [vllm@0.4, trtllm@0.9]}
  inferencemax: {defaults: {length_spread: 0.111}}
  inferencemax-2025: {releases: [vllm@0.10, sglang@0.5.2, trtllm@1.1]}
  inferencex:
    defaults: {length_spread: 0.111}
    # SGLang's scripts poll every 1, 10 or 30 passes, and the results do not say which.
    benchmarks:
      sglang: {defaults: {poll_passes: 10}}
  mlenergy-3: {releases: [vllm@0.10]}
  trtllm-0-9: {releases: [trtllm@0.9]}
  trtllm-0-11: {releases: [trtllm@0.11]}
