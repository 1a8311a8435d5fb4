rooftile_library(traces PUBLIC rooftile_workloads PRIVATE simdjson::simdjson SQLite::SQLite3)
