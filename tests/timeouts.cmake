# Fails if a test of the build in BUILD has no timeout. It lists them from another folder, since
# ctest would otherwise overwrite the logs of the run that this is a part of.
file(WRITE ${BUILD}/tests/timeouts/CTestTestfile.cmake "subdirs(\"${BUILD}\")")
execute_process(COMMAND ${CTEST} --test-dir ${BUILD}/tests/timeouts --show-only=json-v1
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(JSON tests LENGTH "${listing}" tests)
string(REGEX MATCHALL "\"TIMEOUT\"" timeouts "${listing}")
list(LENGTH timeouts limited)
if(tests EQUAL 0 OR NOT limited EQUAL tests)
  message(FATAL_ERROR "${limited} of ${tests} tests have a timeout. Use the functions of cmake/tests.cmake.")
endif()
