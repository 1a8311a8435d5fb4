# The target rooftile-measure.
set(default_targets 80 90a)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND default_targets 100)
endif()
set(ROOFTILE_CUDA_TARGETS "${default_targets}" CACHE STRING "GPU architectures, oldest first")
option(ROOFTILE_CUBLASLT "Measure cuBLASLt if it is found" ON)
option(ROOFTILE_NCCL "Measure NCCL if it is found" ON)
option(ROOFTILE_ALLOW_SPILLS "Only warn when a kernel uses local memory" OFF)

# An older assembler makes each wgmma wait for the last, which a fit would blame on the GPU.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.4 AND "90a" IN_LIST ROOFTILE_CUDA_TARGETS)
  list(TRANSFORM ROOFTILE_CUDA_TARGETS REPLACE "90a" "90")
  message(STATUS "rooftile-measure leaves out the kernels with wgmma, which need nvcc 12.4")
endif()
list(TRANSFORM ROOFTILE_CUDA_TARGETS REPLACE "(.+)" "-gencode=arch=compute_\\1,code=sm_\\1"
     OUTPUT_VARIABLE architectures)
# The driver compiles the oldest target's PTX for GPUs that are not in the list.
list(GET ROOFTILE_CUDA_TARGETS 0 oldest)
list(APPEND architectures -gencode=arch=compute_${oldest},code=compute_${oldest})

# CMake before 3.25.2 does not know that nvcc takes C++20.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# The twins are made of the PTX and the cubins that nvcc leaves there. Line information leads from
# each machine instruction to its PTX, and changes neither. Other targets get another folder.
string(REPLACE ";" "-" targets_name "${ROOFTILE_CUDA_TARGETS}")
set(kept_code ${CMAKE_CURRENT_BINARY_DIR}/kept-${targets_name})
file(MAKE_DIRECTORY ${kept_code})
set(keep -lineinfo --keep --keep-dir=${kept_code})

set(portable_sources cuda/latency.cu cuda/pipes.cu cuda/reference_kernels.cu cuda/stream_kernels.cu
    cuda/support_kernels.cu cuda/tensor.cu)
add_library(rooftile_measure_device STATIC ${portable_sources})
set_source_files_properties(${portable_sources} PROPERTIES COMPILE_OPTIONS "${architectures}")
set_property(SOURCE cuda/reference_kernels.cu APPEND PROPERTY COMPILE_OPTIONS ${keep})
set_target_properties(rooftile_measure_device PROPERTIES CUDA_ARCHITECTURES OFF CUDA_STANDARD 20)
target_include_directories(rooftile_measure_device PRIVATE ${repository})
# A spill, or an array in local memory, would hide what a kernel is meant to measure.
target_compile_options(
  rooftile_measure_device PRIVATE --expt-relaxed-constexpr
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<NOT:$<BOOL:${ROOFTILE_ALLOW_SPILLS}>>:-Xptxas=--warning-as-error>
  $<$<BOOL:${ROOFTILE_WERROR}>:--Werror=all-warnings>)

add_executable(rooftile-measure)
set_target_properties(rooftile-measure PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
target_include_directories(rooftile-measure SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_compile_options(rooftile-measure PRIVATE ${host_warnings} -O1)
target_compile_definitions(rooftile-measure PRIVATE ROOFTILE_KEPT_CODE="${kept_code}")
target_link_libraries(rooftile-measure PRIVATE rooftile_measure_device rooftile_measure_host)

# Files without kernels go to the C++ compiler: nvcc would parse them once for each architecture.
function(add_host_sources)
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
  target_sources(rooftile-measure PRIVATE ${ARGN})
endfunction()

function(add_optional_library name header library source)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${${name}_ROOT} $ENV{${name}_ROOT}
            ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} PATH_SUFFIXES include)
  find_library(${name}_LIBRARY ${library} HINTS ${${name}_ROOT} $ENV{${name}_ROOT}
               ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES lib lib64)
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(STATUS "rooftile-measure is built without ${library}; ${name}_ROOT says where it is")
    return()
  endif()
  target_include_directories(rooftile-measure SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
  target_link_libraries(rooftile-measure PRIVATE ${${name}_LIBRARY})
  target_compile_definitions(rooftile-measure PRIVATE ROOFTILE_HAS_${name})
  add_host_sources(${source})
endfunction()

add_host_sources(cuda/bandwidth.cu cuda/cuda_gpu.cu cuda/cycles.cu cuda/device_query.cu cuda/main.cu
                 cuda/kernel_queue.cu cuda/neighbours.cu cuda/overhead.cu cuda/runtime.cu)
if("90a" IN_LIST ROOFTILE_CUDA_TARGETS)
  target_sources(rooftile_measure_device PRIVATE cuda/hopper_kernels.cu)
  set_source_files_properties(cuda/hopper_kernels.cu PROPERTIES COMPILE_OPTIONS
                              "-gencode=arch=compute_90a,code=sm_90a;${keep}")
  target_compile_definitions(rooftile-measure PRIVATE ROOFTILE_HAS_HOPPER)
endif()
if(ROOFTILE_CUBLASLT)
  add_optional_library(CUBLASLT cublasLt.h cublasLt cuda/cublaslt.cu)
endif()
if(ROOFTILE_NCCL)
  add_optional_library(NCCL nccl.h nccl cuda/nccl.cu)
endif()
