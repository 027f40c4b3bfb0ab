function(extract_program page output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/${page} -DOUTPUT=${output} -P
            ${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake
    DEPENDS ${PROJECT_SOURCE_DIR}/${page} extract.cmake
    VERBATIM)
endfunction()

# The C++ blocks of each page are compiled and run. A page with no main() of its own is one program,
# whose statements are its blocks in order.
set(pages README.md docs/guide.md docs/pipelines.md docs/algorithms.md docs/from-thrust.md
          docs/bits.md docs/architecture.md)
if(TARGET lanefold_io)
  list(APPEND pages docs/grids.md)
endif()
if(TARGET lanefold_mpi)
  list(APPEND pages docs/mpi.md)
endif()
foreach(page ${pages})
  get_filename_component(name ${page} NAME_WE)
  string(TOLOWER lanefold_docs_${name} target)
  extract_program(${page} ${name}.cpp)
  add_executable(${target} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_compile_options(${target} PRIVATE -O0 -UNDEBUG)
  target_link_libraries(${target} PRIVATE lanefold)
  if(name STREQUAL mpi)
    target_link_libraries(${target} PRIVATE lanefold::mpi)
    add_mpi_test(docs.${name} 3 $<TARGET_FILE:${target}>)
  else()
    lanefold_add_test(NAME docs.${name} COMMAND ${target})
  endif()
endforeach()
lanefold_add_test(NAME docs.readme_shows_its_output
                  COMMAND sh -c "\"$@\" | grep -xFf - README.md" sh ${CMAKE_CROSSCOMPILING_EMULATOR}
                          $<TARGET_FILE:lanefold_docs_readme>
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
if(TARGET lanefold_io)
  target_compile_options(lanefold_docs_grids PRIVATE -include lanefold/io.hpp)
  target_link_libraries(lanefold_docs_grids PRIVATE lanefold::io)
endif()

extract_program(docs/c.md c.c)
lanefold_add_c99_program(lanefold_docs_c ${CMAKE_CURRENT_BINARY_DIR}/c.c)
lanefold_add_test(NAME docs.c COMMAND lanefold_docs_c)

add_executable(lanefold_reference ${PROJECT_SOURCE_DIR}/tools/reference.cpp)
target_compile_options(lanefold_reference PRIVATE -O0)
target_link_libraries(lanefold_reference PRIVATE lanefold lanefold_warnings)
lanefold_add_test(NAME docs.reference_is_current
                  COMMAND sh -c "\"$@\" tests/data/math/measured | diff - docs/reference.md" sh
                          ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:lanefold_reference>
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
