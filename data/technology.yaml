# What chips take in area, energy and money. docs/costs.md explains each part, and names the sources.
version: 1
# Densities and wafer prices are as commonly quoted [U], and the defect densities are our estimates.
# n12's follow the transistors in a mm2 of V100 and T4, so those two dies are no test of the area.
# Speed and power chain TSMC's own claims from one process to the next; for the two other foundries
# they are our estimates, as are the designs' costs on n6, n4 and n2.
processes:
  n12: {logic: 3.5, sram: 2.8, speed: 0.7, power: 3.1, wafer: 4000 USD, design: 1.1e8 USD, defects_per_cm2: 0.06}
  samsung8: {logic: 2.3, sram: 1.55, speed: 0.8, power: 2, wafer: 5500 USD, design: 1.7e8 USD, defects_per_cm2: 0.12}
  intel7: {logic: 1.6, sram: 1.5, speed: 0.87, power: 1.43, wafer: 9000 USD, design: 3e8 USD, defects_per_cm2: 0.1}
  n7: {logic: 1.7, sram: 1.29, speed: 0.87, power: 1.43, wafer: 9500 USD, design: 3e8 USD, defects_per_cm2: 0.07}
  n6: {logic: 1.45, sram: 1.29, speed: 0.87, power: 1.43, wafer: 10000 USD, design: 3.4e8 USD, defects_per_cm2: 0.07}
  n5: {logic: 1, sram: 1, speed: 1, power: 1, wafer: 16000 USD, design: 5.4e8 USD, defects_per_cm2: 0.07}
  n4: {logic: 0.94, sram: 1, speed: 1.11, power: 0.78, wafer: 17000 USD, design: 6.2e8 USD, defects_per_cm2: 0.07}
  n3: {logic: 0.63, sram: 1, speed: 1.18, power: 0.66, wafer: 20000 USD, design: 1e9 USD, defects_per_cm2: 0.1}
  n2: {logic: 0.55, sram: 0.85, speed: 1.33, power: 0.48, wafer: 30000 USD, design: 1.4e9 USD, defects_per_cm2: 0.15}
# Fitted to data/dies.yaml: `rooftile list dies` prints these.
area: {sm: 0.654, vector: 0.348, tensor: 1.07, sm_memory: 3.34, cache: 0.908, network: 1.92,
       interface: 0.918, links: 6.99, fixed: 35.4, underlay: 0.376, sm_paths: 0.11, die_links: 4.34}
price:                           # [est]
  date: 2025-12
  host: 10000 USD
  electricity: 0.1 USD/kWh
  package: 0.45 USD/mm2
  board: 150 USD
  power: 0.35 USD/W
  site: 7 USD/W
  nic: 1200 USD
  scale_up: 150 USD
  volume: 1e6
