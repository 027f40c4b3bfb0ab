lanefold_require(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind was not found. Install it: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

nanobind_add_module(
  lanefold_python
  NOMINSIZE
  NB_SUPPRESS_WARNINGS
  src/bind_accumulator.cpp
  src/bind_arrays.cpp
  src/bind_devices.cpp
  src/bind_expressions.cpp
  src/bind_functions.cpp
  src/bind_methods.cpp
  src/bind_plans.cpp
  src/bind_ranks.cpp
  src/bind_reports.cpp
  src/bind_selection.cpp
  src/bind_tables.cpp
  src/bind_verbs.cpp
  src/copies.cpp
  src/dlpack.cpp
  src/evaluation.cpp
  src/foreign.cpp
  src/host.cpp
  src/masked.cpp
  src/mistakes.cpp
  src/module.cpp
  src/options.cpp
  src/sources.cpp
  src/streams.cpp
  src/tensor_loan.cpp
  src/tensors.cpp
  src/values.cpp
  src/views.cpp
  src/wide_integers.cpp
  src/writes.cpp)
target_link_libraries(lanefold_python PRIVATE lanefold::lanefold lanefold_warnings)
lanefold_precompile(lanefold_python <nanobind/nanobind.h>)
set_target_properties(lanefold_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH $ORIGIN
                                                 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The stubs are read off the module, so they follow the registry too.
nanobind_add_stub(
  lanefold_python_stubs
  MODULE _core
  OUTPUT _core.pyi
  INCLUDE_PRIVATE
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS lanefold_python)

# The package carries its own copies of the library, of Highway's and of SLEEF's, and is no part of
# the C++ installation.
set(into_package DESTINATION lanefold COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS lanefold_python LIBRARY ${into_package})
install(PROGRAMS $<TARGET_FILE:lanefold> RENAME $<TARGET_SONAME_FILE_NAME:lanefold> ${into_package})
set_property(TARGET lanefold APPEND PROPERTY BUILD_RPATH $ORIGIN)
install(
  CODE [[
    file(GET_RUNTIME_DEPENDENCIES LIBRARIES "$<TARGET_FILE:lanefold>" RESOLVED_DEPENDENCIES_VAR needed
         PRE_INCLUDE_REGEXES "^lib(hwy|sleef)" PRE_EXCLUDE_REGEXES ".")
    foreach(link IN LISTS needed)
      cmake_path(GET link FILENAME soname)
      file(REAL_PATH "${link}" library)
      file(INSTALL "${library}" DESTINATION "${CMAKE_INSTALL_PREFIX}/lanefold" TYPE PROGRAM
           RENAME "${soname}")
    endforeach()
  ]]
  COMPONENT python
  EXCLUDE_FROM_ALL)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi ${into_package})
install(DIRECTORY lanefold/ ${into_package} PATTERN __pycache__ EXCLUDE)

if(NOT TARGET lanefold_io)
  return()
endif()
# A wheel is built once. Sources that are compiled as one then take a fraction of the time.
set(is_built_once OFF)
if(SKBUILD)
  set(is_built_once ON)
endif()
set_target_properties(lanefold_io ${lanefold_io_modules} PROPERTIES UNITY_BUILD ${is_built_once}
                                                                    UNITY_BUILD_BATCH_SIZE 0)
nanobind_add_module(lanefold_python_files NB_SUPPRESS_WARNINGS files/module.cpp)
target_link_libraries(lanefold_python_files PRIVATE lanefold::io lanefold_warnings)
set_target_properties(lanefold_python_files PROPERTIES OUTPUT_NAME _files INSTALL_RPATH $ORIGIN
                                                       LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
install(TARGETS lanefold_python_files ${lanefold_io_modules} LIBRARY ${into_package})
# Installing the target itself gives it its final search path, but also a link that a wheel cannot hold.
install(TARGETS lanefold_io LIBRARY ${into_package} NAMELINK_SKIP)
install(
  CODE [[
    set(package "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lanefold")
    file(RENAME "${package}/$<TARGET_FILE_NAME:lanefold_io>"
         "${package}/$<TARGET_SONAME_FILE_NAME:lanefold_io>")
  ]]
  COMPONENT python
  EXCLUDE_FROM_ALL)
if(TARGET lanefold_cli)
  set_target_properties(lanefold_cli PROPERTIES UNITY_BUILD ${is_built_once} UNITY_BUILD_BATCH_SIZE 0)
  install(TARGETS lanefold_cli RUNTIME ${into_package})
  install(FILES _lanefold_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(SKBUILD)
  find_program(LANEFOLD_PATCHELF patchelf REQUIRED)
  install(
    CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" \"${CMAKE_CURRENT_SOURCE_DIR}/carry_libraries.py\"
                          \"${LANEFOLD_PATCHELF}\" \"\${CMAKE_INSTALL_PREFIX}/lanefold\" COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT python
    EXCLUDE_FROM_ALL)
endif()
