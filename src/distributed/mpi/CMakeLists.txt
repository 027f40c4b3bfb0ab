lanefold_require(MPI "libopenmpi-dev openmpi-bin" COMPONENTS CXX)

add_library(lanefold_mpi SHARED communicator.cpp)
add_library(lanefold::mpi ALIAS lanefold_mpi)
set_target_properties(
  lanefold_mpi
  PROPERTIES EXPORT_NAME mpi
             VERSION ${PROJECT_VERSION}
             SOVERSION ${lanefold_abi})
target_link_libraries(
  lanefold_mpi
  PUBLIC lanefold::lanefold $<BUILD_INTERFACE:MPI::MPI_CXX>
  PRIVATE lanefold_warnings)
# MPI's own C++ bindings have left the standard, and would add their symbols to the library.
target_compile_definitions(lanefold_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

# One MPI's handles mean nothing to another. So the installed target names the MPI that it was built
# with, and find_package(lanefold) has none to look for.
foreach(folder IN LISTS MPI_CXX_INCLUDE_DIRS)
  target_include_directories(lanefold_mpi INTERFACE $<INSTALL_INTERFACE:${folder}>)
endforeach()
foreach(library IN LISTS MPI_CXX_LIBRARIES)
  target_link_libraries(lanefold_mpi INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()
