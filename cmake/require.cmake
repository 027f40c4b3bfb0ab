# find_package, with a message that names the Debian package to install if it fails.
macro(lanefold_require name debian_package)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${name} was not found. Install it; on Debian and Ubuntu: ${debian_package}")
  endif()
endmacro()
