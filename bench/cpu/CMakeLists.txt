lanefold_require(Eigen3 libeigen3-dev CONFIG)
lanefold_require(TBB libtbb-dev CONFIG)
lanefold_require_module(openblas libopenblas-dev)

set(tuned eigen.cpp execution.cpp floor.cpp openblas.cpp scans.cpp)
add_executable(lanefold_bench_cpu main.cpp split.cpp ${tuned})
# OpenMP's simd pragmas are how the standard library vectorises its unsequenced policies. GCC 12
# warns of its own AVX-512 intrinsics inside Eigen.
set(tuning -O3 -march=native -fopenmp-simd -Wno-uninitialized)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND tuning -mprefer-vector-width=512)
endif()
set_source_files_properties(${tuned} PROPERTIES COMPILE_OPTIONS "${tuning}")
target_link_libraries(lanefold_bench_cpu PRIVATE lanefold_bench Eigen3::Eigen TBB::tbb
                                                 PkgConfig::openblas)

add_executable(lanefold_bench_exact exact.cpp)
target_link_libraries(lanefold_bench_exact PRIVATE lanefold_bench)
