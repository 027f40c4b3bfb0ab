lanefold_require(CLI11 libcli11-dev CONFIG)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

add_library(lanefold_bench STATIC general.cpp histograms.cpp layouts.cpp measure.cpp ours.cpp
                                  program.cpp reference.cpp report.cpp targets.cpp)
target_include_directories(lanefold_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(
  lanefold_bench
  PUBLIC lanefold::lanefold nlohmann_json::nlohmann_json lanefold_warnings
  PRIVATE CLI11::CLI11)

add_executable(lanefold_bench_sweep sweep.cpp)
target_link_libraries(lanefold_bench_sweep PRIVATE lanefold_bench CLI11::CLI11)

if(LANEFOLD_BENCH)
  add_subdirectory(cpu)

  add_executable(lanefold_bench_math math.cpp)
  target_link_libraries(lanefold_bench_math PRIVATE lanefold::lanefold lanefold_warnings)
  target_compile_options(lanefold_bench_math PRIVATE -fno-math-errno)
endif()
if(LANEFOLD_BENCH AND LANEFOLD_CUDA)
  add_executable(lanefold_bench_kernels kernels.cpp)
  target_link_libraries(lanefold_bench_kernels PRIVATE lanefold_core lanefold_cpu_math)
endif()
if(LANEFOLD_BENCH_GPU)
  add_subdirectory(gpu)
endif()
