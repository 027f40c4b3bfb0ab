lanefold_require(GTest "libgtest-dev libgmock-dev" CONFIG)
lanefold_require_module(mpfr libmpfr-dev)

add_library(lanefold_test_support STATIC support/on_device.cpp support/samples.cpp)
target_include_directories(lanefold_test_support PUBLIC .)
target_link_libraries(lanefold_test_support PUBLIC lanefold GTest::gmock_main lanefold_warnings)

add_library(lanefold_isa_guard OBJECT support/isa_guard.cpp)
target_link_libraries(lanefold_isa_guard PRIVATE lanefold GTest::gtest lanefold_warnings)

# Tests are unoptimised, as assertions take far longer to optimise than to run. Those of
# lanefold_add_tests share the headers that this program precompiles.
add_executable(lanefold_test_headers EXCLUDE_FROM_ALL support/samples.cpp)
target_compile_options(lanefold_test_headers PRIVATE -O0)
target_link_libraries(lanefold_test_headers PRIVATE lanefold_test_support)
lanefold_precompile(lanefold_test_headers <filesystem> <gmock/gmock.h> <random>)
function(lanefold_add_tests target)
  add_executable(${target} ${ARGN})
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM lanefold_test_headers)
endfunction()

# Through the public interface, on every back end.
set(long_tests engine/float32_sums_test.cpp engine/exact_reference.cpp engine/statistics_sweep_test.cpp)
lanefold_add_tests(
  lanefold_tests engine/algorithm_test.cpp engine/elementwise_test.cpp engine/overlap_test.cpp
  engine/plan_test.cpp engine/process_test.cpp engine/reports_test.cpp engine/statistics_test.cpp
  engine/scan_test.cpp engine/selection_test.cpp engine/stream_test.cpp engine/axis_test.cpp
  engine/digits_test.cpp engine/histogram_test.cpp engine/product_test.cpp engine/range_test.cpp
  engine/accumulator_test.cpp engine/exact_test.cpp engine/cpu_kernels_test.cpp
  engine/into_test.cpp engine/kernel_cache_test.cpp engine/layout_test.cpp engine/memory_test.cpp
  engine/batch_test.cpp engine/rows_test.cpp engine/short_axis_test.cpp engine/tiles_test.cpp
  engine/groups_test.cpp engine/weights_test.cpp engine/printing_test.cpp engine/windows_test.cpp engine/order_test.cpp engine/cpu_rows_test.cpp engine/cpu_layouts_test.cpp
  engine/take_test.cpp engine/concat_test.cpp engine/search_test.cpp engine/division_test.cpp
  engine/accumulated_top_test.cpp engine/narrow_floats_test.cpp
  engine/softmax_test.cpp engine/views_test.cpp ${long_tests})
set_source_files_properties(${long_tests} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
# It spoils the elements that a quantile samples.
set_source_files_properties(engine/order_test.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set_source_files_properties(engine/process_test.cpp PROPERTIES COMPILE_DEFINITIONS
                                                               "LANEFOLD_EMULATOR=\"${emulator}\"")
target_link_libraries(lanefold_tests PRIVATE lanefold_test_support PkgConfig::mpfr ${CMAKE_DL_LIBS})
lanefold_discover_device_tests(lanefold_tests engine)
foreach(isa baseline avx2)
  lanefold_add_isa_test(engine ${isa} lanefold_tests --gtest_filter=*/cpu-*Huge*)
endforeach()
target_link_libraries(lanefold_tests PRIVATE lanefold_isa_guard)
lanefold_add_test(NAME engine_interpreted COMMAND lanefold_tests --gtest_brief=1
                                                  --gtest_filter=*/cpu-*Huge*)
set_tests_properties(engine_interpreted PROPERTIES ENVIRONMENT LANEFOLD_JIT=0)
foreach(threads 1 2)
  lanefold_add_test(NAME exact_threads_${threads} COMMAND lanefold_tests --gtest_brief=1
                                                          --gtest_filter=ExactSums.*/cpu)
  set_tests_properties(exact_threads_${threads} PROPERTIES ENVIRONMENT LANEFOLD_THREADS=${threads})
endforeach()

if(LANEFOLD_OPENCL)
  lanefold_require(OpenCL ocl-icd-opencl-dev)
  lanefold_add_tests(lanefold_opencl_tests engine/opencl_test.cpp)
  target_link_libraries(lanefold_opencl_tests PRIVATE lanefold_test_support OpenCL::OpenCL)
  lanefold_add_test(NAME opencl_adoption COMMAND lanefold_opencl_tests --gtest_brief=1)
  # A GPU's kernels, on any device. PoCL is slow to compile them, so these are a few of each kind.
  set(kinds Axes.Lines* Scans.InPlace* Selections.Several* ExactSums.Fuses* Rows.LayerNorm*
            Tiles.Stencils* Take.OnlyReal* GroupedStatistics.BlocksOfLong* Elementwise.NarrowTargets*)
  list(JOIN kinds /opencl: kinds)
  lanefold_add_test(NAME opencl_wide_groups COMMAND lanefold_tests --gtest_filter=${kinds}/opencl)
  set_tests_properties(opencl_wide_groups PROPERTIES COST 1 ENVIRONMENT
                       "LANEFOLD_OPENCL_TUNING=gpu;POCL_WORK_GROUP_SPECIALIZATION=1")
  lanefold_add_test(NAME opencl_wide_groups_of_small_cards COMMAND lanefold_tests
                    --gtest_filter=Float32Sums.*/opencl:GroupedStatistics.NoGroup*/opencl)
  set_tests_properties(opencl_wide_groups_of_small_cards PROPERTIES COST 1 ENVIRONMENT
                       "LANEFOLD_OPENCL_TUNING=gpu;LANEFOLD_FLOAT64=slow;LANEFOLD_SHARED_MEMORY=64;POCL_WORK_GROUP_SPECIALIZATION=1")
endif()

lanefold_add_tests(lanefold_thread_tests engine/threads_test.cpp)
target_link_libraries(lanefold_thread_tests PRIVATE lanefold_test_support)
lanefold_discover_tests(lanefold_thread_tests engine ENVIRONMENT LANEFOLD_THREADS=4)

lanefold_add_tests(lanefold_heap_tests engine/heap_test.cpp)
target_link_libraries(lanefold_heap_tests PRIVATE lanefold_test_support)
lanefold_discover_tests(lanefold_heap_tests engine)

lanefold_add_tests(lanefold_code_memory_tests engine/code_memory_test.cpp)
target_link_libraries(lanefold_code_memory_tests PRIVATE lanefold_test_support)
lanefold_discover_tests(lanefold_code_memory_tests engine)

lanefold_add_tests(lanefold_container_tests engine/containers_test.cpp)
target_link_libraries(lanefold_container_tests PRIVATE lanefold_test_support)
lanefold_discover_tests(lanefold_container_tests engine)

add_executable(lanefold_probe engine/probe.cpp)
target_link_libraries(lanefold_probe PRIVATE lanefold lanefold_warnings)
add_dependencies(lanefold_tests lanefold_probe)

# Of parts that the library hides. They take its options, which the shared headers do not fit.
add_executable(lanefold_internal_tests internal/finish_test.cpp internal/jit_test.cpp
               internal/overlap_test.cpp internal/quota_test.cpp internal/random_graph.cpp
               internal/thread_pool_test.cpp)
target_compile_options(lanefold_internal_tests PRIVATE -O0)
if(LANEFOLD_CUDA)
  target_sources(lanefold_internal_tests PRIVATE internal/cuda_source_test.cpp)
endif()
set(LANEFOLD_TEST_NVRTC_DIR "" CACHE PATH "A folder with NVRTC; the tests that need it then never skip")
if(LANEFOLD_TEST_NVRTC_DIR)
  set_target_properties(lanefold_internal_tests PROPERTIES BUILD_RPATH ${LANEFOLD_TEST_NVRTC_DIR})
  target_compile_definitions(lanefold_internal_tests PRIVATE LANEFOLD_REQUIRE_NVRTC)
endif()
if(LANEFOLD_CUDA OR LANEFOLD_OPENCL)
  target_sources(lanefold_internal_tests PRIVATE internal/disk_cache_test.cpp
                                                 internal/kernel_cache_test.cpp)
endif()
target_link_libraries(lanefold_internal_tests PRIVATE lanefold_core lanefold_cpu_math
                                                      GTest::gtest_main PkgConfig::mpfr)
lanefold_discover_tests(lanefold_internal_tests internal)

lanefold_add_test(NAME checks.EveryTestHasATimeout
                  COMMAND ${CMAKE_COMMAND} -DCTEST=${CMAKE_CTEST_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
                          -P ${CMAKE_CURRENT_SOURCE_DIR}/timeouts.cmake)

add_subdirectory(interface)
add_subdirectory(math)
add_subdirectory(docs)
add_subdirectory(grids)
if(LANEFOLD_BENCH_GPU)
  add_subdirectory(cub)
endif()
