# Finds a pkg-config module as the target PkgConfig::<name>, or names the Debian package to install.
function(lanefold_require_module name debian_package)
  lanefold_require(PkgConfig pkg-config)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name})
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${name} was not found. Install it; on Debian and Ubuntu: ${debian_package}")
  endif()
endfunction()
