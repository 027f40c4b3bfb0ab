# SLEEF's symbols are declared in sleef-inl.hpp, so only its library is needed.
find_library(LANEFOLD_SLEEF_LIBRARY sleef)
if(NOT LANEFOLD_SLEEF_LIBRARY)
  message(FATAL_ERROR "SLEEF was not found. Install the package libsleef-dev, "
                      "or set LANEFOLD_SLEEF_LIBRARY to the path of the library.")
endif()

add_library(lanefold_cpu_math OBJECT math.cpp)
target_link_libraries(lanefold_cpu_math PRIVATE lanefold_options PUBLIC ${LANEFOLD_SLEEF_LIBRARY})
