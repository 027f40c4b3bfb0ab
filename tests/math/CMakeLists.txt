find_package(GTest QUIET)
find_path(LANEFOLD_MPFR_INCLUDE_DIR mpfr.h)
find_library(LANEFOLD_MPFR_LIBRARY mpfr)
if(NOT GTest_FOUND OR NOT LANEFOLD_MPFR_INCLUDE_DIR OR NOT LANEFOLD_MPFR_LIBRARY)
  message(FATAL_ERROR "The math tests need GoogleTest and MPFR. Install libgtest-dev and libmpfr-dev.")
endif()

add_library(lanefold_math_sweep STATIC evaluate.cpp judge.cpp oracle.cpp sweep.cpp
                                       ${PROJECT_SOURCE_DIR}/src/cpu/isa.cpp)
target_compile_definitions(lanefold_math_sweep
                           PRIVATE LANEFOLD_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_include_directories(lanefold_math_sweep PRIVATE ${LANEFOLD_MPFR_INCLUDE_DIR})
target_link_libraries(lanefold_math_sweep PUBLIC lanefold_options
                      PRIVATE lanefold_cpu_math ${LANEFOLD_MPFR_LIBRARY})

add_executable(worst_errors worst_errors.cpp)
target_link_libraries(worst_errors PRIVATE lanefold_math_sweep)

add_executable(math_accuracy_test accuracy_test.cpp)
target_link_libraries(math_accuracy_test PRIVATE lanefold_math_sweep GTest::gtest_main)
foreach(isa baseline avx2 avx512)
  add_test(NAME math_accuracy_${isa} COMMAND math_accuracy_test)
  set_tests_properties(math_accuracy_${isa} PROPERTIES ENVIRONMENT LANEFOLD_ISA=${isa})
endforeach()
