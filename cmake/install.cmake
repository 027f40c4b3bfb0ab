# The install rules, and what find_package(lanefold) and pkg-config read.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanefold)

# The file finds the libraries and headers from where it lies, so the prefix may move.
function(lanefold_install_pc library description requires)
  string(REPLACE _ - module ${library})
  file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
       ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/library.pc.in ${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

lanefold_install_pc(lanefold "${PROJECT_DESCRIPTION}" "")
install(TARGETS lanefold EXPORT lanefold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE PATTERN io.hpp EXCLUDE PATTERN npps.h EXCLUDE
        PATTERN mpi EXCLUDE PATTERN mpi.hpp EXCLUDE PATTERN mpi.h EXCLUDE)
if(TARGET lanefold_io)
  lanefold_install_pc(lanefold_io "Files as lanefold arrays" "lanefold = ${PROJECT_VERSION}")
  install(TARGETS lanefold_io EXPORT lanefold)
  install(TARGETS ${lanefold_io_modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  install(FILES include/lanefold/io.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanefold)
endif()
if(TARGET lanefold_npps)
  lanefold_install_pc(lanefold_npps "A drop-in for the signal statistics of NPP" "")
  install(TARGETS lanefold_npps lanefold_npps_nonshared EXPORT lanefold LIBRARY NAMELINK_SKIP)
  # In place of the usual link, so that -llanefold_npps brings both parts.
  configure_file(bindings/npp/linker_script.in npps/liblanefold_npps.so @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/npps/liblanefold_npps.so TYPE LIB)
  install(FILES include/lanefold/npps.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanefold)
endif()
if(TARGET lanefold_mpi)
  lanefold_install_pc(lanefold_mpi "lanefold over MPI ranks; compile with mpicxx"
                      "lanefold = ${PROJECT_VERSION}")
  install(TARGETS lanefold_mpi EXPORT lanefold)
  install(FILES include/lanefold/mpi.h include/lanefold/mpi.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanefold)
endif()
if(TARGET lanefold_cli)
  install(TARGETS lanefold_cli)
endif()
install(FILES LICENSE TYPE DOC)

set(components lanefold)
foreach(part io mpi npps)
  if(TARGET lanefold_${part})
    list(APPEND components ${part})
  endif()
endforeach()
foreach(part cuda opencl)
  string(TOUPPER LANEFOLD_${part} switch)
  if(${switch})
    list(APPEND components ${part})
  endif()
endforeach()
configure_file(cmake/config.cmake.in lanefoldConfig.cmake @ONLY)
install(EXPORT lanefold NAMESPACE lanefold:: DESTINATION ${package_dir} FILE lanefoldTargets.cmake)
write_basic_package_version_file(lanefoldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanefoldConfig.cmake ${PROJECT_BINARY_DIR}/lanefoldConfigVersion.cmake
        DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/deb.cmake)
endif()
