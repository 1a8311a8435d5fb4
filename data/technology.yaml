# What chips take in area and money. docs/costs.md explains each part.
version: 1
# Densities and wafer prices are as commonly quoted [U]. The defect densities are our estimates.
processes:
  n12: {logic: 4.2, sram: 3.5, wafer: 4000 USD, defects_per_cm2: 0.06}
  samsung8: {logic: 2.3, sram: 1.55, wafer: 5500 USD, defects_per_cm2: 0.12}
  intel7: {logic: 1.6, sram: 1.5, wafer: 9000 USD, defects_per_cm2: 0.1}
  n7: {logic: 1.7, sram: 1.29, wafer: 9500 USD, defects_per_cm2: 0.07}
  n6: {logic: 1.45, sram: 1.29, wafer: 10000 USD, defects_per_cm2: 0.07}
  n5: {logic: 1, sram: 1, wafer: 16000 USD, defects_per_cm2: 0.07}
  n4: {logic: 0.94, sram: 1, wafer: 17000 USD, defects_per_cm2: 0.07}
  n3: {logic: 0.63, sram: 1, wafer: 20000 USD, defects_per_cm2: 0.1}
  n2: {logic: 0.55, sram: 0.85, wafer: 30000 USD, defects_per_cm2: 0.15}
# Fitted to data/dies.yaml: `rooftile list dies` prints these.
area: {sm: 0.673, vector: 0.385, tensor: 1.53, sm_memory: 3.92, cache: 1.01, network: 1.97,
       interface: 0.984, links: 7.45, fixed: 39.3, underlay: 0.393}
price:                           # [est]
  date: 2025-12
  host: 10000 USD
  electricity: 0.1 USD/kWh
  package: 0.45 USD/mm2
  board: 400 USD
