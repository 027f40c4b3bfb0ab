# The install rules, and the package that find_package(lanefold) reads.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanefold)

install(TARGETS lanefold EXPORT lanefold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE PATTERN io.hpp EXCLUDE PATTERN npps.h EXCLUDE)
if(TARGET lanefold_io)
  install(TARGETS lanefold_io EXPORT lanefold)
  install(FILES include/lanefold/io.hpp DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanefold)
endif()
if(TARGET lanefold_npps)
  install(TARGETS lanefold_npps EXPORT lanefold)
  install(FILES include/lanefold/npps.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/lanefold)
endif()
if(TARGET lanefold_cli)
  install(TARGETS lanefold_cli)
endif()
install(FILES LICENSE TYPE DOC)

# The libraries are shared and their dependencies private, so the targets are the whole package.
install(EXPORT lanefold NAMESPACE lanefold:: DESTINATION ${package_dir} FILE lanefoldConfig.cmake)
write_basic_package_version_file(lanefoldConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanefoldConfigVersion.cmake DESTINATION ${package_dir})
