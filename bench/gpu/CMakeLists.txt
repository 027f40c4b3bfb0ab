option(LANEFOLD_BENCH_NPP "Have NPP among the peers; some CUDA toolkits come without it" ON)

find_package(CUDAToolkit REQUIRED)

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
add_library(lanefold_bench_floor OBJECT kernels.cu)
target_link_libraries(lanefold_bench_floor PUBLIC lanefold_bench CUDA::cudart)

add_executable(lanefold_bench_gpu_histograms cub_histogram.cu histograms.cpp)
target_link_libraries(lanefold_bench_gpu_histograms PRIVATE lanefold_bench_floor)

add_executable(lanefold_bench_gpu cub.cu cublas.cpp first_use.cpp main.cpp)
target_link_libraries(lanefold_bench_gpu PRIVATE lanefold_bench_floor CUDA::cublas)
if(DEFINED ENV{CCCL_INCLUDE_DIR}) # a newer CUB than the toolkit's
  target_include_directories(lanefold_bench_gpu BEFORE PRIVATE $ENV{CCCL_INCLUDE_DIR})
endif()

if(LANEFOLD_BENCH_NPP)
  set(roots ${NPP_ROOT} $ENV{NPP_ROOT})
  find_path(NPP_INCLUDE_DIR npps.h HINTS ${roots} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NPP_CORE nppc HINTS ${roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
  find_library(NPP_SIGNAL npps HINTS ${roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
  if(NOT (NPP_INCLUDE_DIR AND NPP_CORE AND NPP_SIGNAL))
    message(FATAL_ERROR "NPP was not found. Install libnpp-dev, set NPP_ROOT to the folder that "
                        "holds its include/ and lib/, or turn LANEFOLD_BENCH_NPP off.")
  endif()
  target_sources(lanefold_bench_gpu PRIVATE npp.cpp)
  target_compile_definitions(lanefold_bench_gpu PRIVATE LANEFOLD_BENCH_NPP)
  target_include_directories(lanefold_bench_gpu SYSTEM PRIVATE ${NPP_INCLUDE_DIR})
  target_link_libraries(lanefold_bench_gpu PRIVATE ${NPP_SIGNAL} ${NPP_CORE})

  if(TARGET lanefold_npps)
    # It loads both libraries at run time, by name.
    add_executable(lanefold_bench_npp drop_in.cpp)
    add_dependencies(lanefold_bench_npp lanefold_npps)
    cmake_path(GET NPP_SIGNAL PARENT_PATH npp_library_dir)
    set_target_properties(lanefold_bench_npp PROPERTIES BUILD_RPATH ${npp_library_dir})
    target_compile_definitions(
      lanefold_bench_npp PRIVATE LANEFOLD_NPPS_FILE="$<TARGET_SONAME_FILE_NAME:lanefold_npps>")
    target_include_directories(lanefold_bench_npp PRIVATE .. ${PROJECT_SOURCE_DIR}/bindings)
    target_include_directories(lanefold_bench_npp SYSTEM PRIVATE ${NPP_INCLUDE_DIR})
    target_link_libraries(lanefold_bench_npp PRIVATE lanefold::lanefold lanefold_warnings
                                                     CUDA::cudart ${CMAKE_DL_LIBS})
  endif()
endif()
