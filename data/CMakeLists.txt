file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.yaml *.json *.csv)
# The folders that kernels/measure wrote are large, and are read from disk.
list(FILTER files EXCLUDE REGEX "^measurements/.+/")
rooftile_embed(data embedded_files ${files})
rooftile_exported(rooftile_data)
