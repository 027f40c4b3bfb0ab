add_test(
  NAME install.MovedPrefixServesOutsidePrograms
  COMMAND
    ${CMAKE_COMMAND} -E env CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR}
    CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}" LIBDIR=${CMAKE_INSTALL_LIBDIR}
    WITH_IO=$<TARGET_EXISTS:lanefold_io> WITH_CLI=$<TARGET_EXISTS:lanefold_cli>
    ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_BINARY_DIR})

# Never built by default; it gives the linters the outside programs' compile commands.
add_library(lanefold_outside OBJECT EXCLUDE_FROM_ALL outside/files.cpp outside/main.cpp)
target_link_libraries(lanefold_outside PRIVATE lanefold::lanefold)
