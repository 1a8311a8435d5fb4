# The columns that vLLM, SGLang, TensorRT-LLM, AIConfigurator and Megatron write, in Rooftile's
# terms. A cell is read by the first rule that has its column's name and applies to its row.
#
#   names     One that ends in a unit also stands for the same name in any other unit.
#   for       The commands that it applies to. By default, those that take `field`.
#   beside    It applies only where the row has one of these columns, and that is not false or none.
#             COLUMN=VALUE asks for that value.
#   unless    It does not apply there.
#   values    What each of these values sets. `none` and an empty cell set nothing.
#   field     What any other value sets; short for `sets: {FIELD: $}`.
#   sets      Scenario fields, measured columns and paths under `stack.`; or, under `model.`, a key of
#             `describe model` that must have this value. $ is the cell, and a value that begins
#             with = multiplies and divides it and other fields, which are 1 where they are absent.
#   equals, at_least    Such a product, which the cell must equal, or reach.
#   cause     Why a value is refused that fails these, that `field` does not take, or that nothing
#             is given for.
version: 1
groups:
  - &servers [infer, serve]
  - &aiconfigurator [num_total_gpus, global_bs, moe_tp]
  - &clients [max_concurrency, concurrency, conc]
  - &quantized [quantization, quant, quant_algo, gemm, gemm_quant_mode, fp8, fp8_format, fp4]
  - &formats
    auto: {}
    bf16_mixed: {dtype: bf16}
    16_mixed: {dtype: fp16}
    awq: {dtype: w4a16}
    awq_marlin: {dtype: w4a16}
    gptq: {dtype: w4a16}
    gptq_marlin: {dtype: w4a16}
    int4_awq: {dtype: w4a16}
    w4a16_awq: {dtype: w4a16}
    w4a16_gptq: {dtype: w4a16}
    int4_wo: {dtype: w4a16}
    int8_wo: {dtype: w8a16}
    sq: {dtype: int8}
    int8_sq: {dtype: int8}
    w8a8_int8: {dtype: int8}
    w8a8_fp8: {dtype: fp8}
    fbgemm_fp8: {dtype: fp8}
    ptpc_fp8: {dtype: fp8}
    modelopt_fp8: {dtype: fp8}
    fp8_static: {dtype: fp8}
    fp8_ootb: {dtype: fp8}
    fp8_block_scales: {dtype: fp8_block}
    modelopt_mxfp8: {dtype: mxfp8}
    modelopt_fp4: {dtype: nvfp4}
    w4a16_mxfp4: {dtype: mxfp4}
  - &cache_formats {auto: {}, fp8_inc: {kv_dtype: fp8}, fp8_ds_mla: {kv_dtype: fp8}}
  - &tp [tp, tp_size, tensor_parallel_size, tensor_parallel, tensor_model_parallel_size]
  - &dp [dp, dp_size, data_parallel_size]
  - &running [max_num_seqs, max_running_requests, max_batch_size]
  - &no_limit {"-1": {}}
rules:
  # What is simulated. AIConfigurator's request_rate is a result, and its version the backend's.
  - {names: [request_rate], beside: *aiconfigurator, sets: {command: infer}}
  - {names: [version], beside: *aiconfigurator, sets: {}}
  - {names: [system], beside: *aiconfigurator, field: device}
  - {names: [request_rate], beside: *clients, values: {inf: {command: infer, mode: closed}},
     field: request_rate, for: *servers}
  - {names: [request_rate], values: {inf: {command: infer, mode: offline}},
     field: request_rate, for: *servers}
  - {names: [model_id, model_path, model_name, served_model_name], unless: [model], field: model}
  - {names: [hw, hardware, gpu_type, gpu_name, device_name], unless: [device, card], field: card}
  - names: [backend, framework]
    for: *servers
    unless: [stack]
    values: {vllm: {stack: vllm}, sglang: {stack: sglang}, sglang_oai: {stack: sglang},
             trt: {stack: trtllm}, trtllm: {stack: trtllm}, tensorrt_llm: {stack: trtllm}}
    sets: {}

  # Formats. A 16-bit dtype beside a quantisation is that of what is not quantised.
  - {names: [dtype, torch_dtype, params_dtype, precision], beside: *quantized, field: dtype,
     values: {auto: {}, bf16: {}, bfloat16: {}, fp16: {}, float16: {}, half: {}, bf16_mixed: {}}}
  - {names: [dtype], values: {auto: {}}, field: dtype}
  - names: [quantization, quant, quant_algo, precision, torch_dtype, params_dtype, gemm_dtype,
            gemm_quant_mode, moe_dtype, moe_quant_mode]
    field: dtype
    values: *formats
    cause: &unknown_format "it names no format that is modelled; state the format in the column dtype, and
      remove this one, or give --dtype"
  - {names: [gemm, moe], beside: *aiconfigurator, field: dtype, values: *formats, cause: *unknown_format}
  - {names: [kv_dtype], values: {auto: {}}, field: kv_dtype}
  - {names: [kv_cache_dtype, kvcache, kvcache_quant_mode, kv_cache_quant_algo], field: kv_dtype,
     values: *cache_formats, cause: it names no format of the cache that is modelled}
  - {names: [fp8, fp8_format], for: [train], beside: [fp8_recipe=blockwise],
     cause: it names no format that is modelled,
     values: {"false": {}, "true": {dtype: fp8_block}, hybrid: {dtype: fp8_block}, e4m3: {dtype: fp8_block}}}
  - {names: [fp8, fp8_format], for: [train], beside: [fp8_recipe=mxfp8],
     cause: it names no format that is modelled,
     values: {"false": {}, "true": {dtype: mxfp8}, hybrid: {dtype: mxfp8}, e4m3: {dtype: mxfp8}}}
  - {names: [fp8_recipe], for: [train], values: {delayed: {}, tensorwise: {}, blockwise: {}, mxfp8: {}},
     cause: that recipe is not modelled}
  - {names: [fp8, fp8_format], for: [train], cause: it names no format that is modelled,
     values: {"false": {}, "true": {dtype: fp8}, hybrid: {dtype: fp8}, e4m3: {dtype: fp8}}}
  - {names: [fp4], for: [train], values: {"false": {}, e2m1: {dtype: nvfp4}},
     cause: it names no format that is modelled}
  - {names: [bf16, fp16], for: [train], beside: *quantized, values: {"false": {}, "true": {}}}
  - {names: [bf16], for: [train], values: {"false": {}, "true": {dtype: bf16}}}
  - {names: [fp16], for: [train], values: {"false": {}, "true": {dtype: fp16}}}

  # Layout. SGLang's tp_size counts every GPU of the attention's copies, and TensorRT-LLM's is
  # their number.
  - {names: *tp, for: *servers, beside: [enable_dp_attention], sets: {tp: =$/attention_dp}}
  - {names: *tp, for: *servers, beside: [enable_attention_dp], sets: {attention_dp: $, tp: 1}}
  - {names: *tp, field: tp}
  - {names: [enable_dp_attention, enable_attention_dp], for: *servers, values: {"false": {}, "true": {}}}
  - {names: [pp_size, pipeline_parallel_size, pipeline_parallel, pipeline_model_parallel_size], field: pp}
  - {names: *dp, for: [train], field: dp}
  - {names: *dp, for: *servers, field: attention_dp,
     beside: [enable_dp_attention, enable_expert_parallel, num_total_gpus, global_bs, moe_tp]}
  - {names: [dp_size], field: replicas}
  - names: [dp, data_parallel_size]
    for: *servers
    values: {"1": {}}
    cause: "that means whole copies of a dense model, but copies of the attention alone in a model with
      experts; call the column replicas for the first, or attention_dp for the second"
  - {names: [attention_dp_size], field: attention_dp}
  - {names: [ep_size, expert_parallel_size, expert_model_parallel_size, moe_ep, moe_ep_size,
             moe_expert_parallel_size], field: ep, values: *no_limit}
  - {names: [enable_expert_parallel, enable_ep_moe], for: *servers,
     values: {"false": {}, "true": {ep: =tp*attention_dp}}}
  - {names: [moe_tp, moe_tp_size], for: [kernel], field: tp}
  - {names: [moe_tp, moe_tp_size, moe_tensor_parallel_size], for: *servers, values: {"1": {}, "-1": {}},
     equals: tp*attention_dp/ep, cause: "each expert is split over tp x attention_dp / ep GPUs"}
  - {names: [moe_dense_tp_size], for: *servers, equals: tp,
     cause: dense layers are split as the attention is}
  - {names: [expert_tensor_parallel_size, etp], field: expert_tp}
  - {names: [cp_size, context_parallel_size], field: cp}
  - {names: [cp, cp_size, context_parallel_size, decode_context_parallel_size, dcp_size,
             prefill_context_parallel_size], for: *servers, values: {"1": {}},
     cause: context parallelism is modelled in training alone}
  - {names: [num_gpus, n_gpus, num_total_gpus, total_gpus, world_size], field: gpus}
  - {names: [nproc_per_node], for: [train], field: gpus_per_node}
  - {names: [nnodes, num_nodes], for: [train], beside: [gpus_per_node, nproc_per_node],
     sets: {gpus: =$*gpus_per_node}}
  - {names: [nnodes, num_nodes], for: [train], unless: [gpus, num_gpus, n_gpus, total_gpus, world_size],
     cause: it does not say how many GPUs a node has; add the column gpus or gpus_per_node}
  - {names: [p_tp, d_tp, p_workers, d_workers, disaggregation_mode, kv_transfer_config], for: *servers,
     cause: "pools for prefill and decode with layouts of their own are not modelled; serve has prefill_replicas"}

  # Requests.
  - {names: &prompts [input_tokens, isl, input_len, input_length, prompt_tokens, prompt_len, prompt_length,
                      random_input_len, random_input, num_prefill_tokens], field: input_tokens}
  - {names: [seq_len, seq_length, sequence_length, context_len, context_length], for: [infer], unless: *prompts,
     cause: "it may be the prompt or the whole request; give the prompt as input_tokens"}
  - {names: [osl, output_len, output_length, completion_tokens, generated_tokens, max_tokens,
             max_new_tokens, random_output_len, random_output, num_decode_tokens], field: output_tokens}
  - {names: [qps, rps], field: request_rate}
  - {names: [num_prompts, num_requests], field: requests}
  - {names: [prefix], beside: *aiconfigurator, field: shared_prefix_tokens, values: {"0": {}}}
  - {names: [prefix_len, random_prefix_len], for: *servers, values: {"0": {}},
     cause: "that prefix comes on top of the prompt; add it to input_tokens, and give it as shared_prefix_tokens"}
  - {names: [random_range_ratio], beside: [stack=vllm, backend=vllm], field: length_spread,
     values: {"0": {}, "1": {}}}
  - {names: [random_range_ratio], for: *servers, values: {"1": {}},
     cause: "vLLM and SGLang draw other lengths by it; give their means, and length_spread"}
  - {names: [batch_size, bs], field: batch}
  - {names: [bs], for: [infer], unless: *clients, sets: {concurrency: =$*attention_dp}}
  - {names: [batch_size], field: concurrency}
  - {names: [batch_size], for: [train], cause: it may be global_batch or micro_batch; call it one of those}
  # Beside these, max_concurrency is Rooftile's own result.
  - {names: [max_concurrency, conc], for: [infer], unless: [concurrency, usd_per_million_tokens],
     sets: {concurrency: $, mode: closed}}
  - {names: [max_concurrency], for: [serve], unless: [usd_per_million_tokens],
     cause: "a cap on the clients beside a rate is not modelled; keep one of the two"}

  # The server.
  - {names: [gpu_memory_utilization, mem_fraction_static], field: memory_fraction}
  - {names: [free_gpu_memory_fraction, kv_cache_free_gpu_memory_fraction, kv_cache_free_gpu_mem_fraction],
     for: *servers, sets: {memory_fraction: $, stack.serving.memory_fraction_of: free}}
  - {names: [max_model_len, context_length, max_seq_len], for: *servers, field: max_context}
  - {names: [chunked_prefill_size], for: *servers, beside: [enable_dp_attention],
     values: &whole_prompts {"-1": {stack.serving.chunked_prefill: "false"}},
     sets: {max_batched_tokens: =$/attention_dp}}
  - {names: [chunked_prefill_size], field: max_batched_tokens, values: *whole_prompts}
  - {names: [max_num_batched_tokens, max_num_tokens], field: max_batched_tokens}
  - {names: [max_prefill_tokens], for: *servers, unless: [chunked_prefill_size], values: {"16384": {}},
     cause: give the most tokens of a pass as max_batched_tokens}
  - {names: [max_prefill_tokens], for: *servers, beside: [chunked_prefill_size], values: {"16384": {}},
     at_least: max_batched_tokens, cause: give the most tokens of a pass as max_batched_tokens}
  - {names: [ctx_tokens], for: [infer], sets: {max_batched_tokens: $, mode: closed}}
  - {names: [max_running_requests], for: *servers, beside: [enable_dp_attention],
     sets: {stack.serving.max_sequences: =$/attention_dp}}
  - {names: *running, for: [infer], unless: [mode=closed, mode=offline, max_concurrency, conc, request_rate],
     field: stack.serving.max_sequences, at_least: concurrency/attention_dp/replicas,
     cause: a static batch runs all at once; add the column mode with closed or offline}
  - {names: *running, for: *servers, field: stack.serving.max_sequences}
  - {names: [block_size, page_size, tokens_per_block], for: *servers, field: stack.serving.page_tokens}
  - {names: [enable_chunked_prefill, enable_chunked_context], for: *servers, field: stack.serving.chunked_prefill}
  - {names: [enable_mixed_chunk], for: *servers, field: stack.serving.mixes_batches}
  - {names: [enable_prefix_caching, enable_block_reuse], for: *servers, field: stack.serving.prefix_caching}
  - {names: [disable_radix_cache, no_enable_prefix_caching], for: *servers,
     values: {"false": {}, "true": {stack.serving.prefix_caching: "false"}}}
  - {names: [enforce_eager, disable_cuda_graph], for: *servers,
     values: {"false": {}, "true": {stack.serving.max_graph_tokens: 0}}}
  - {names: [cuda_graph_max_bs, max_cudagraph_capture_size], for: *servers, field: stack.serving.max_graph_tokens}
  - {names: [compilation_config, cuda_graph_config, cuda_graph_sizes, cudagraph_capture_sizes, cuda_graph_bs],
     for: *servers, values: {"{}": {}, "[]": {}},
     cause: give the largest batch that has a CUDA graph as cuda_graph_max_bs}
  - {names: [enable_two_batch_overlap, enable_dbo], field: two_batch_overlap, values: {"false": {}}}
  - {names: [num_redundant_experts, ep_num_redundant_experts], field: redundant_experts, values: {"0": {}}}
  - {names: [num_speculative_tokens, speculative_num_steps, max_draft_len, nextn], field: draft_tokens,
     values: {"0": {}}}
  - {names: [speculative_model, speculative_draft_model_path], field: draft_model}
  - {names: [speculative_algorithm], for: *servers, beside: [speculative_num_steps, draft_tokens],
     values: {eagle: {}, eagle3: {}, nextn: {}, standalone: {}}, cause: only a draft model's guesses are modelled}
  - {names: [speculative_method], for: *servers, beside: [num_speculative_tokens, draft_tokens],
     values: {eagle: {}, eagle3: {}, mtp: {}, deepseek_mtp: {}, draft_model: {}},
     cause: only a draft model's guesses are modelled}
  - {names: [speculative_method], for: *servers, unless: [num_speculative_tokens, draft_tokens],
     cause: give speculative decoding as draft_tokens and draft_model}
  - {names: [speculative_algorithm, speculative_config, speculative_num_draft_tokens], for: *servers,
     unless: [speculative_num_steps, draft_tokens], cause: give speculative decoding as draft_tokens and draft_model}
  - {names: [speculative_eagle_topk], for: *servers, values: {"1": {}}, cause: trees of guesses are not modelled}
  - {names: [cpu_offload_gb], for: *servers, values: {"0": {}},
     cause: "a set amount of offloading is not modelled; offload_weights moves what does not fit"}
  - {names: [num_gpu_blocks_override, kv_cache_memory_bytes, max_total_tokens, max_tokens_in_paged_kv_cache],
     for: *servers, cause: the cache's size follows from memory_fraction}
  - {names: [num_scheduler_steps, num_continuous_decode_steps], for: *servers, values: {"1": {}},
     cause: the scheduler plans one pass at a time}
  - {names: [best_of, beam_width, max_beam_width, num_beams], for: *servers, values: {"1": {}},
     cause: a request has one sequence}
  - {names: [scheduling_policy, schedule_policy], for: *servers, values: {fcfs: {}},
     cause: requests are served in the order of their arrival}
  - {names: [enable_lora, lora_paths, lora_modules, use_beam_search, enable_hierarchical_cache,
             kv_offloading_size, torchao_config, disable_sliding_window, disable_custom_all_reduce,
             disable_overlap_schedule, disable_overlap_scheduler], for: *servers, values: {"false": {}},
     cause: that is not modelled}
  - {names: [hf_overrides, json_model_override_args], for: *servers, values: {"{}": {}},
     cause: name a config.json that has these changes in the column model}

  # Training.
  - {names: [global_batch_size, gbs, train_batch_size], field: global_batch}
  - {names: [micro_batch_size, mbs, train_micro_batch_size_per_gpu], field: micro_batch}
  - {names: [seq_length, seq_len, sequence_length, encoder_seq_length], field: seq}
  - {names: [gradient_accumulation_steps, num_microbatches], for: [train],
     unless: [global_batch, global_batch_size, gbs, train_batch_size],
     cause: give the sequences of a whole step as global_batch}
  - {names: [virtual_pipeline_model_parallel_size, num_virtual_stages_per_pipeline_rank, vp], field: vpp}
  - {names: [num_layers_per_virtual_pipeline_stage], for: [train], beside: [num_layers],
     sets: {vpp: =model.layers/pp/$}}
  - {names: [num_layers_per_virtual_pipeline_stage], for: [train],
     unless: [vpp, virtual_pipeline_model_parallel_size],
     cause: "it needs the column num_layers; or give the chunks of each stage as vpp"}
  - {names: [pipeline_model_parallel_layout, decoder_first_pipeline_num_layers,
             decoder_last_pipeline_num_layers], for: [train], cause: give each chunk's layers as stage_layers}
  - {names: [zero_stage], field: zero}
  - {names: [use_torch_fsdp2], for: [train], values: {"false": {}, "true": {zero: 3}}}
  - {names: [data_parallel_sharding_strategy], for: [train], beside: [use_megatron_fsdp, use_custom_fsdp],
     values: {no_shard: {zero: 0}, optim: {zero: 1}, optim_grads: {zero: 2}, optim_grads_params: {zero: 3}}}
  - {names: [use_megatron_fsdp, use_custom_fsdp], for: [train], unless: [data_parallel_sharding_strategy, zero],
     values: {"false": {}}, cause: it needs the column data_parallel_sharding_strategy or zero}
  - {names: [use_distributed_optimizer], for: [train], unless: [use_torch_fsdp2, use_megatron_fsdp, use_custom_fsdp],
     values: {"false": {zero: 0}, "true": {zero: 1}}}
  - {names: [recompute_granularity, activations_checkpoint_granularity], field: recompute}
  - {names: [recompute_activations], for: [train], values: {"false": {}, "true": {recompute: selective}}}
  - {names: [checkpoint_activations, gradient_checkpointing], for: [train],
     values: {"false": {}, "true": {recompute: full}}}
  - {names: [recompute_method], for: [train], values: {uniform: {}},
     cause: every layer is computed again or none}
  - {names: [use_flash_attn], for: [train], values: {"false": {}, "true": {attention: flash}}}
  - {names: [attention_backend], for: [train],
     values: {auto: {}, flash: {attention: flash}, fused: {attention: flash},
              unfused: {attention: unfused}, local: {attention: unfused}}}
  - {names: [cp_comm_type], for: [train], cause: only p2p and a2a are modelled,
     values: {p2p: {}, a2a: {cp_method: all_to_all}}}
  - {names: [optimizer_cpu_offload], field: offload_optimizer}
  - {names: [cpu_offloading], field: offload_activations}
  - {names: [overlap_grad_reduce], for: [train], field: stack.training.overlap_data_parallel}
  - {names: [overlap_p2p_comm], for: [train],
     sets: {stack.training.overlap_pipeline: $, stack.training.overlap_interleaved: $}}
  - {names: [tp_comm_overlap], for: [train],
     values: {"false": {stack.training.overlap_tensor_parallel: gradients},
              "true": {stack.training.overlap_tensor_parallel: products}}}
  - {names: [optimizer], for: [train], cause: only Adam and Muon are modelled,
     values: {adam: {optimizer: adam}, adamw: {optimizer: adam}, fused_adam: {optimizer: adam},
              distributed_fused_adam: {optimizer: adam}, muon: {optimizer: muon}, dist_muon: {optimizer: muon}}}
  - {names: [exp_avg_dtype, exp_avg_sq_dtype], field: optimizer_dtype}
  - {names: [use_precision_aware_optimizer], for: [train], unless: [exp_avg_dtype, optimizer_dtype],
     values: {"false": {}}, cause: give the moments' format as optimizer_dtype}
  - {names: [mtp_num_layers], field: mtp_modules, values: {"false": {mtp_modules: 0}}}
  - {names: [overlap_moe_expert_parallel_comm], field: overlap_experts}
  - {names: [moe_expert_capacity_factor, distribute_saved_activations], for: [train],
     values: {"false": {}}, cause: that is not modelled}

  # The model's shape comes from its config, which these may repeat.
  - {names: [num_layers, num_hidden_layers], for: &runs [train, infer, serve], field: model.layers}
  - {names: [hidden_size], for: *runs, field: model.hidden_size}
  - {names: [num_attention_heads], for: *runs, field: model.heads}
  - {names: [num_key_value_heads], for: *runs, field: model.kv_heads}
  - {names: [num_experts], for: *runs, field: model.experts, values: {"0": {}}}
  - {names: [moe_router_topk], for: *runs, beside: [num_experts], field: model.experts_per_token}

  # Kernels.
  - {names: [isl], for: [kernel], beside: [num_heads, heads], field: seq}
  - {names: [seq_len, context_len, kv_len], field: context}
  - {names: [num_heads, num_attention_heads], field: heads}
  - {names: [num_kv_heads, num_key_value_heads], field: kv_heads}
  - {names: [head_size], field: head_dim}
  - {names: [window_size, sliding_window], field: window}
  - {names: [num_tokens], field: tokens}
  - {names: [hidden_size], field: hidden}
  - {names: [inter_size, intermediate_size, moe_ffn_hidden_size], field: ffn}
  - {names: [num_experts], field: experts}
  - {names: [topk], field: top_k}

  # What was measured.
  - {names: [latency_us, kernel_time_us, mean_time_us, avg_time_us], field: time_us}
  - {names: [latency], beside: [gemm_dtype, moe_dtype, attn_dtype], for: [kernel], sets: {time_us: $ ms}}
  - {names: [iteration_time_s, iter_time_s, elapsed_time_per_iteration_s, train_step_timing_in_s],
     field: step_time_s}
  - {names: [max_allocated_gib, max_memory_allocated_gib], field: peak_memory_gib}
  - {names: [mean_ttft_ms, avg_ttft_ms, time_to_first_token_ms], field: ttft_ms}
  - {names: [mean_tpot_ms, avg_tpot_ms, time_per_output_token_ms], field: tpot_ms}
  - {names: [mean_e2el_ms, mean_e2e_latency_ms, e2e_latency_ms, request_latency_ms, mean_latency_ms,
             avg_latency_ms], field: latency_ms}
  - {names: [median_ttft_ms, p50_ttft_ms], field: ttft_p50_ms}
  - {names: [p90_ttft_ms], field: ttft_p90_ms}
  - {names: [p99_ttft_ms], field: ttft_p99_ms}
  - {names: [median_tpot_ms, p50_tpot_ms], field: tpot_p50_ms}
  - {names: [p90_tpot_ms], field: tpot_p90_ms}
  - {names: [p99_tpot_ms], field: tpot_p99_ms}
  - {names: [median_itl_ms, p50_itl_ms], field: itl_p50_ms}
  - {names: [p90_itl_ms], field: itl_p90_ms}
  - {names: [p99_itl_ms], field: itl_p99_ms}
  - {names: [median_e2el_ms, p50_e2el_ms, median_e2e_latency_ms, p50_e2e_latency_ms,
             median_latency_ms, p50_latency_ms], field: latency_p50_ms}
  - {names: [p90_e2el_ms, p90_e2e_latency_ms, p90_latency_ms], field: latency_p90_ms}
  - {names: [p99_e2el_ms, p99_e2e_latency_ms, p99_latency_ms], field: latency_p99_ms}
  - {names: [kv_cache_gib], field: kv_capacity_gib}
  - {names: [output_throughput, output_token_throughput], field: output_tokens_per_s}
  - {names: [ttft], beside: *aiconfigurator, field: ttft_ms}
  - {names: [tpot], beside: *aiconfigurator, field: tpot_ms}
  - {names: [request_latency], beside: *aiconfigurator, field: latency_ms}
  - {names: [tokens/s], beside: *aiconfigurator, field: output_tokens_per_s}
  - {names: [power_w], beside: *aiconfigurator, field: gpu_power_w}
