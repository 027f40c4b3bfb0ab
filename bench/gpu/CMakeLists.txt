option(LANEFOLD_BENCH_NPP "Have NPP among the peers; some CUDA toolkits come without it" ON)

find_package(CUDAToolkit REQUIRED)

add_executable(lanefold_bench_gpu cub.cu cublas.cpp first_use.cpp kernels.cu main.cpp)
set_target_properties(lanefold_bench_gpu PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared)
target_link_libraries(lanefold_bench_gpu PRIVATE lanefold_bench CUDA::cudart CUDA::cublas)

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
endif()
