cmake_minimum_required(VERSION 3.22)
project(
  lanefold
  VERSION 0.1.0
  DESCRIPTION "Fused array primitives for CPU vectors and GPUs"
  LANGUAGES CXX)

option(LANEFOLD_CUDA "Build the CUDA back end, which needs no toolkit to build" ON)
option(LANEFOLD_TESTS "Build the tests" OFF)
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

add_library(lanefold_warnings INTERFACE)
target_compile_options(
  lanefold_warnings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow
                              $<$<BOOL:${LANEFOLD_WERROR}>:-Werror>>)

add_subdirectory(src)

if(LANEFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
