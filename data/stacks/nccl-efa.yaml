version: 1
extends: nccl
summary: NCCL over AWS's Elastic Fabric Adapter
kernels:
  # AWS's plugin raises the chunk of sends to 512 KiB.
  collectives: {network_latency: 22 us, network_efficiency: 0.95, peer_window: 1 MiB}
  when:
    mma:  # the first adapters, which cannot write to remote memory
      collectives: {network_latency: 60 us}
