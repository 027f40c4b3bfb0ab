lanefold_add_test(
  NAME install.MovedPrefixServesOutsidePrograms
  COMMAND
    ${CMAKE_COMMAND} -E env CMAKE=${CMAKE_COMMAND} CMAKE_GENERATOR=${CMAKE_GENERATOR}
    CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}" LIBDIR=${CMAKE_INSTALL_LIBDIR}
    CC=${CMAKE_C_COMPILER} WITH_NPPS=$<TARGET_EXISTS:lanefold_npps>
    WITH_IO=$<TARGET_EXISTS:lanefold_io> WITH_CLI=$<TARGET_EXISTS:lanefold_cli>
    WITH_MPI=$<TARGET_EXISTS:lanefold_mpi> MPICXX=${MPI_CXX_COMPILER} ${mpi_environment}
    ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_BINARY_DIR})

set(libraries "")
foreach(library lanefold lanefold_io lanefold_mpi lanefold_npps)
  if(TARGET ${library})
    list(APPEND libraries $<TARGET_FILE:${library}>)
  endif()
endforeach()
lanefold_add_test(NAME install.OnlyThePublicInterfaceIsExported
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh ${PROJECT_SOURCE_DIR}/include ${libraries})

find_program(LANEFOLD_SHLIBDEPS dpkg-shlibdeps)
if(LANEFOLD_SHLIBDEPS AND TARGET lanefold_cli AND PROJECT_IS_TOP_LEVEL)
  lanefold_add_test(NAME install.TheDebRunsUnpacked
                    COMMAND ${CMAKE_COMMAND} -E env CPACK=${CMAKE_CPACK_COMMAND}
                            ${CMAKE_CURRENT_SOURCE_DIR}/deb.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(install.TheDebRunsUnpacked PROPERTIES LABELS packaging)
endif()

# These build the library anew, as users do. They take turns, so that the second finds the
# objects of the first in the compiler cache.
set(properties LABELS packaging RESOURCE_LOCK from_git COST 3 TIMEOUT 1200)
set(from_git ${CMAKE_CURRENT_SOURCE_DIR}/from_git.sh)
lanefold_add_test(NAME install.FetchContentFromGit COMMAND ${from_git} cmake)
set_tests_properties(install.FetchContentFromGit PROPERTIES ${properties})
if(LANEFOLD_PYTHON)
  lanefold_add_test(NAME install.WheelFromGit COMMAND ${from_git} wheel ${Python_EXECUTABLE})
  set_tests_properties(install.WheelFromGit PROPERTIES ${properties})
endif()

# Never built by default; it gives the linters the outside programs' compile commands.
add_library(lanefold_outside OBJECT EXCLUDE_FROM_ALL outside/files.cpp outside/main.cpp)
target_link_libraries(lanefold_outside PRIVATE lanefold::lanefold)
if(TARGET lanefold_mpi)
  target_sources(lanefold_outside PRIVATE outside/ranks.cpp)
  target_link_libraries(lanefold_outside PRIVATE lanefold::mpi)
endif()
