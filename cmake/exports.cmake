# Keeps all but the public interface out of the C++ libraries' symbol tables.
foreach(library lanefold lanefold_io lanefold_mpi)
  if(TARGET ${library})
    target_link_options(${library} PRIVATE
                        LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
    set_property(TARGET ${library} APPEND PROPERTY LINK_DEPENDS
                                                   ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  endif()
endforeach()
