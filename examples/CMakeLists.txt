# Each example checks its own results, so it is a test too.
function(add_example name test)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.c)
    lanefold_add_c99_program(lanefold_${name} ${name}.c)
  else()
    add_executable(lanefold_${name} ${name}.cpp)
    target_link_libraries(lanefold_${name} PRIVATE lanefold::lanefold lanefold_warnings)
  endif()
  foreach(device cpu cuda opencl)
    lanefold_add_test(NAME examples.${test}/${device} COMMAND lanefold_${name} ${device})
  endforeach()
  set_tests_properties(examples.${test}/cuda examples.${test}/opencl
                       PROPERTIES SKIP_REGULAR_EXPRESSION "is not available")
endfunction()

add_example(gain_control GainControl)
add_example(iq_stream IqStream)
add_example(particles Particles)

if(TARGET lanefold_io)
  add_example(multigrid Multigrid)
  target_link_libraries(lanefold_multigrid PRIVATE lanefold::io)
  lanefold_add_test(NAME examples.MultigridOfABitmap
                    COMMAND lanefold_multigrid cpu 3 cube.bmp ${PROJECT_SOURCE_DIR}/docs/poisson.png)
endif()

if(TARGET lanefold_mpi)
  add_executable(lanefold_split_field split_field.cpp)
  target_link_libraries(lanefold_split_field PRIVATE lanefold::mpi lanefold_warnings)
  foreach(device cpu cuda opencl)
    add_mpi_test(examples.SplitField/${device} 3 $<TARGET_FILE:lanefold_split_field> cpu ${device} cpu)
  endforeach()
  set_tests_properties(examples.SplitField/cuda examples.SplitField/opencl
                       PROPERTIES SKIP_REGULAR_EXPRESSION "is not available")
endif()
