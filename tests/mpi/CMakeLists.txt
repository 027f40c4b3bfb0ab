lanefold_add_tests(
  lanefold_mpi_tests errors_test.cpp memory_test.cpp merge_test.cpp offset_test.cpp traffic_test.cpp
  world.cpp)
target_link_libraries(lanefold_mpi_tests PRIVATE lanefold::mpi lanefold_test_support)
foreach(ranks 1 2 3 7)
  add_mpi_test(mpi.Ranks${ranks} ${ranks} $<TARGET_FILE:lanefold_mpi_tests> --gtest_brief=1)
endforeach()

lanefold_add_c99_program(lanefold_c_ranks ranks_test.c)
target_link_libraries(lanefold_c_ranks PRIVATE lanefold::mpi)
add_mpi_test(mpi.FromC 3 $<TARGET_FILE:lanefold_c_ranks>)

if(LANEFOLD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  foreach(ranks 1 2 3 7)
    # `-m mpi4py` ends all ranks when one exits with a failure.
    add_mpi_test(python.mpi${ranks} ${ranks} ${Python_EXECUTABLE} -m mpi4py -m pytest -q -x -p
                 no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_ranks.py)
    set_property(TEST python.mpi${ranks} APPEND PROPERTY ENVIRONMENT PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
                      PYTHONPATH=${PROJECT_BINARY_DIR}/tests/python/site)
    set_tests_properties(python.mpi${ranks} PROPERTIES FIXTURES_REQUIRED python_package)
  endforeach()
endif()
