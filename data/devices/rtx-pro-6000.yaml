# The letters in brackets are sources, listed in docs/descriptions.md. [est] is our estimate.
version: 1
extends: l40s
summary: NVIDIA RTX PRO 6000 Blackwell, workstation edition, 96 GB GDDR7
family: blackwell-rtx
target: sm_120a
clock: 2617 MHz                  # [X]
rated_clock: 2617 MHz            # [X]
dies: {area: 750 mm2, spare_sms: 4} # [U]
sm: {count: 188}                 # [X]
tensor:
  formats: {fp4: 4}              # [X]
l2:
  capacity: 128 MiB              # [X]
  bandwidth: 7.3 TB/s            # [est] the L40's, for a third more slices at this clock
  slices: 64                     # [est]
hbm:
  type: gddr7                    # [X]
  stacks: 16                     # [X] a 512-bit bus
  bandwidth: 1792 GB/s           # [X]
  capacity: 95 GiB               # [X] 96 GB, less what the driver keeps
  efficiency: 0.9                # [est]
fabric: {link_bandwidth: 63 GB/s}  # [E] PCIe 5
power: {reference_clock: 2617 MHz, limit: 600 W}            # [E]
price: {rental: 1.8 USD/h, purchase: 8500 USD}  # [est]
