# The tests run on the files that a wheel would hold, taken from this build.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)

add_test(NAME python.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component
                                     python --prefix ${site})
add_test(NAME python.tests COMMAND ${Python_EXECUTABLE} -m pytest ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python.install PROPERTIES FIXTURES_SETUP python_package)
set_tests_properties(python.tests PROPERTIES FIXTURES_REQUIRED python_package ENVIRONMENT
                                             PYTHONPATH=${site})
