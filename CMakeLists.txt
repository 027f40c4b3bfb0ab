cmake_minimum_required(VERSION 3.22)
project(
  lanefold
  VERSION 0.1.0
  DESCRIPTION "Fused array primitives for CPU vectors and GPUs"
  LANGUAGES CXX)

option(LANEFOLD_CUDA "Build the CUDA back end, which needs no toolkit to build" ON)
option(LANEFOLD_OPENCL "Build the OpenCL back end, which needs no headers to build" ON)
option(LANEFOLD_IO "Build lanefold::io, which reads files" ${PROJECT_IS_TOP_LEVEL})
option(LANEFOLD_CLI "Build the lanefold command, if lanefold::io is built" ON)
option(LANEFOLD_NPPS "Build lanefold::npps, the drop-in for NPP's signal statistics"
       ${PROJECT_IS_TOP_LEVEL})
option(LANEFOLD_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LANEFOLD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(LANEFOLD_TESTS "Build the tests" OFF)
option(LANEFOLD_BENCH "Build the CPU benchmarks" OFF)
option(LANEFOLD_BENCH_GPU "Build the GPU benchmarks, which need nvcc, cuBLAS and NPP" OFF)
option(LANEFOLD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# The kernels ask for vectorisation themselves, and -O3 only lengthens the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/require.cmake)
include(cmake/require_module.cmake)

add_library(lanefold_warnings INTERFACE)
target_compile_options(
  lanefold_warnings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow
                              $<$<BOOL:${LANEFOLD_WERROR}>:-Werror>>)

# What is installed finds its libraries from any prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})

add_subdirectory(src)
if(LANEFOLD_IO)
  add_subdirectory(src/io)
  if(LANEFOLD_CLI)
    add_subdirectory(cli)
  endif()
endif()
if(LANEFOLD_NPPS)
  add_subdirectory(src/npp)
endif()
if(LANEFOLD_PYTHON)
  add_subdirectory(python)
endif()
if(LANEFOLD_INSTALL)
  include(cmake/install.cmake)
endif()

if(LANEFOLD_BENCH_GPU)
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs that the benchmarks are built for")
  endif()
  enable_language(CUDA)
endif()
if(LANEFOLD_BENCH OR LANEFOLD_BENCH_GPU)
  add_subdirectory(bench)
endif()

if(LANEFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  if(TARGET lanefold_io)
    add_subdirectory(tests/io)
  endif()
  if(TARGET lanefold_npps)
    add_subdirectory(tests/npp)
  endif()
  if(TARGET lanefold_cli)
    add_subdirectory(tests/cli)
  endif()
  if(LANEFOLD_PYTHON)
    add_subdirectory(tests/python)
  endif()
  if(LANEFOLD_INSTALL)
    add_subdirectory(tests/install)
  endif()
endif()
