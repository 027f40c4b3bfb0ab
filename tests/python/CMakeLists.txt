# The tests run on the files that a wheel would hold, taken from this build.
find_package(Python REQUIRED COMPONENTS Interpreter)
set(site ${CMAKE_CURRENT_BINARY_DIR}/site)

lanefold_add_test(NAME python.install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component
                                              python --prefix ${site})
set_tests_properties(python.install PROPERTIES FIXTURES_SETUP python_package COST 2)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file ${files})
  cmake_path(GET file STEM name)
  lanefold_add_test(NAME python.${name} COMMAND ${Python_EXECUTABLE} -m pytest ${file})
  # They are among the longest, so they start early.
  set_tests_properties(python.${name} PROPERTIES FIXTURES_REQUIRED python_package ENVIRONMENT
                                                 PYTHONPATH=${site} COST 1)
endforeach()
if(TARGET lanefold_cli)
  set_property(TEST python.test_registry python.test_released python.test_stats_command APPEND
               PROPERTY ENVIRONMENT LANEFOLD_COMMAND=$<TARGET_FILE:lanefold_cli>)
endif()
