# The letters in brackets are sources, listed in docs/descriptions.md. [est] is our estimate.
version: 1
extends: a40
summary: NVIDIA L40S, 48 GB GDDR6
family: ada
target: sm_89
clock: 2520 MHz                  # [U]
rated_clock: 2490 MHz            # [E] 362 TFLOP/s over SMs and rate
dies: {area: 609 mm2, process: n4, spare_sms: 2} # [U]
sm: {count: 142, max_blocks: 24} # [U]
tensor:
  formats: {fp8: 2}              # [E]
l2:
  capacity: 96 MiB               # [U]
  bandwidth: 5.25 TB/s           # [G] on the L40
  latency: 110 ns                # [G] 274 cycles
  energy: 22 pJ/B                # [est]
hbm:
  bandwidth: 864 GB/s            # [A]
  latency: 251 ns                # [G] 625 cycles
power:                           # [est] but for the limit: H100's process, at a higher voltage
  reference_clock: 2520 MHz
  limit: 350 W                   # [E]
  sm_active: 0.8 W
  tensor_energy: 1.15 pJ/FLOP
  vector_energy: 5 pJ/FLOP
  min_voltage: 0.68
  min_voltage_clock: 0.5
price: {rental: 0.9 USD/h, purchase: 8000 USD, host: 3000 USD}  # [est]
