# A test or an example in strict C99. It is linked as C++, to get any sanitizer that the library has.
enable_language(C)

function(lanefold_add_c99_program target)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
  target_compile_options(${target} PRIVATE -O0 -UNDEBUG -pedantic-errors -Wall -Wextra
                                           $<$<BOOL:${LANEFOLD_WERROR}>:-Werror>)
  target_link_libraries(${target} PRIVATE lanefold::lanefold)
endfunction()
