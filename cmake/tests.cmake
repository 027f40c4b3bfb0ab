# How tests are declared, so that each has a timeout.
include(GoogleTest)

set(LANEFOLD_TEST_TIMEOUT 600 CACHE STRING "The seconds after which a test counts as hung")

# Takes the arguments of add_test(NAME ...).
function(lanefold_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" NAME "")
  add_test(NAME ${test_NAME} ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(${test_NAME} PROPERTIES TIMEOUT ${LANEFOLD_TEST_TIMEOUT})
endfunction()

# lanefold_discover_tests(TARGET PREFIX [PROPERTY VALUE...] [TEST_FILTER FILTER]): one test for each of a
# GoogleTest program.
function(lanefold_discover_tests target prefix)
  gtest_discover_tests(${target} TEST_PREFIX ${prefix}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT ${LANEFOLD_TEST_TIMEOUT} ${ARGN})
endfunction()

# lanefold_discover_device_tests(TARGET PREFIX): the same, but the short tests on OpenCL share a few
# processes, because PoCL's compiler takes most of a second to start in each.
function(lanefold_discover_device_tests target prefix)
  foreach(filter "-*/opencl" "*.Huge*/opencl")
    lanefold_discover_tests(${target} ${prefix} TEST_FILTER ${filter})
  endforeach()
  set(shards 8)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    set(name ${prefix}.opencl_${shard}_of_${shards})
    lanefold_add_test(NAME ${name} COMMAND ${target} --gtest_filter=*/opencl-*.Huge*)
    set_tests_properties(
      ${name} PROPERTIES COST 1 ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}"
                         SKIP_REGULAR_EXPRESSION "Skipped\ndevice .opencl. is not available")
  endforeach()
endfunction()

# lanefold_add_isa_test(NAME ISA TARGET ARGUMENT...): runs a GoogleTest program that links
# lanefold_isa_guard with one instruction set, and skips if the processor lacks it.
function(lanefold_add_isa_test name isa)
  lanefold_add_test(NAME ${name}_${isa} COMMAND ${ARGN} --gtest_brief=1)
  set_tests_properties(${name}_${isa} PROPERTIES ENVIRONMENT LANEFOLD_ISA=${isa} SKIP_RETURN_CODE 77)
endfunction()
