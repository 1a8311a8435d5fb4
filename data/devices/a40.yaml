# The letters in brackets are sources, listed in docs/descriptions.md. [est] is our estimate.
version: 1
extends: a100-sxm-80gb
summary: NVIDIA A40, 48 GB GDDR6
target: sm_86
system: pcie-node
clock: 1740 MHz                  # [Q]
rated_clock: 1740 MHz            # [Q]
dies: {area: 628 mm2, process: samsung8, spare_sms: 0, spare_l2: 0 B, spare_stacks: 0} # [Q]
sm:
  count: 84                      # [Q]
  max_threads: 1536              # [U]
  max_blocks: 16                 # [U]
  shared_memory: {capacity: 100 KiB}  # [U]
  vector_rate: 256 FLOP/cycle    # [Q]
tensor: {rate: 1024 FLOP/cycle}  # [U]
l2:
  capacity: 6 MiB                # [Q]
  usable_share: 1                # [est] it is in one piece
  bandwidth: 2.6 TB/s            # [est] 32 bytes a cycle from each slice
  latency: 144 ns                # [G] 250 cycles
  slices: 48                     # [est]
hbm:
  type: gddr6                    # [Q]
  stacks: 12                     # [Q] a 384-bit bus
  bandwidth: 696 GB/s            # [Q]
  capacity: 44.4 GiB             # [Q] 48 GB, less what error correction takes
  latency: 320 ns                # [G] 556 cycles
  efficiency: 0.975              # [G] reads reach 680 GB/s
fabric: {links: 1, link_bandwidth: 31 GB/s}  # [E] PCIe 4
power:                           # [est] but for the limit
  reference_clock: 1740 MHz
  limit: 300 W                   # [Q]
  idle: 20 W
  sm_active: 0.8 W
  tensor_energy: 1.6 pJ/FLOP
price: {rental: 0.5 USD/h, purchase: 5000 USD, host: 2500 USD}  # [est]
