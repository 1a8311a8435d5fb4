	.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
k:
	.file	1 "src" "k.py"
	.file	2 "/triton/language" "standard.py"
	.loc	1 6 0
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_movk_i32 m0, 0x400
	v_mad_u64_u32 v[2:3], s[8:9], v0, 16, s[4:5]
	v_cmp_gt_f32_e64 vcc, -|v0|, 0.5
	s_and_saveexec_b64 s[8:9], vcc
	s_cbranch_execz .LBB0_2
.LBB0_1:
	.loc	2 170 27 ; standard.py:170:27 @[ k.py:10:47 ]
	global_load_lds_dwordx4 v[2:3], off offset:-16
	buffer_load_sshort v4, v0, s[4:7], 0 offen
	s_waitcnt vmcnt(1) lgkmcnt(0)
	s_barrier
	ds_read2st64_b64 v[4:7], v0 offset1:2
	v_mfma_f32_32x32x8_bf16 a[0:15], v[4:5], v[6:7], a[0:15]
	v_add_u32_dpp v1, v0, v0 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
	v_or_b32_sdwa v1, sext(v1), v0 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_0
	v_pk_max_u16 v1, v1, 64 op_sel_hi:[1,0]
	ds_swizzle_b32 v1, v1 offset:swizzle(SWAP,16)
	s_add_i32 s2, s2, -1
	s_cmp_lg_u32 s2, 0
	s_cbranch_scc1 .LBB0_1
.LBB0_2:
	s_or_b64 exec, exec, s[8:9]
	global_atomic_add_f32 v1, v0, v1, s[6:7] sc0
	s_endpgm
	.amdhsa_kernel k
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
	.end_amdhsa_kernel
	.amdgpu_metadata
amdhsa.kernels:
  - .name: k
    .args:
      - {.offset: 0, .size: 8}
      - {.offset: 8, .size: 8}
    .vgpr_count: 24
	.end_amdgpu_metadata
