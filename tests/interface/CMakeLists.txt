lanefold_add_test(NAME interface.LikelyMistakesGetTheirRemedy
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.sh ${CMAKE_CXX_COMPILER}
                          ${PROJECT_SOURCE_DIR}/include)
lanefold_add_test(NAME interface.IncludesPointDownTheLayers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

lanefold_add_test(NAME interface.NoSwitchHidesAForgottenCase COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/switches.sh
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# Compiling it is the test.
add_library(lanefold_released_forms OBJECT released_forms.cpp)
target_compile_options(lanefold_released_forms PRIVATE -O0 -Wno-unused-value -Wno-unused-result)
target_link_libraries(lanefold_released_forms PRIVATE lanefold lanefold_warnings)
if(TARGET lanefold_mpi)
  target_compile_definitions(lanefold_released_forms PRIVATE WITH_MPI)
  target_link_libraries(lanefold_released_forms PRIVATE lanefold::mpi)
endif()
