add_library(lanefold_math_sweep STATIC evaluate.cpp judge.cpp oracle.cpp sweep.cpp)
target_compile_definitions(lanefold_math_sweep
                           PRIVATE LANEFOLD_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_compile_options(lanefold_math_sweep PUBLIC -ffp-contract=off)
target_link_libraries(lanefold_math_sweep PUBLIC lanefold lanefold_warnings PRIVATE PkgConfig::mpfr)

add_executable(lanefold_worst_errors worst_errors.cpp)
target_link_libraries(lanefold_worst_errors PRIVATE lanefold_math_sweep)

add_executable(lanefold_math_tests accuracy_test.cpp)
target_link_libraries(lanefold_math_tests PRIVATE lanefold_math_sweep lanefold_isa_guard GTest::gtest_main)
foreach(isa baseline avx2 avx512)
  lanefold_add_isa_test(math ${isa} lanefold_math_tests)
endforeach()
if(LANEFOLD_OPENCL)
  lanefold_add_test(NAME math_opencl COMMAND lanefold_math_tests --gtest_brief=1 --gtest_filter=-*Oracle*)
  set_tests_properties(math_opencl PROPERTIES COST 2 ENVIRONMENT LANEFOLD_TEST_DEVICE=opencl)
endif()
lanefold_add_test(NAME math_cuda COMMAND lanefold_math_tests --gtest_brief=1)
set_tests_properties(math_cuda PROPERTIES ENVIRONMENT LANEFOLD_TEST_DEVICE=cuda
                                          SKIP_REGULAR_EXPRESSION "device \"cuda\" is not available")
