lanefold_require(hwy libhwy-dev 1.0.3 CONFIG)
find_package(Threads REQUIRED)

# How everything inside the library is compiled. Contraction is off so that fusion never changes a
# value; the other two flags let loops vectorise and change no result.
add_library(lanefold_options INTERFACE)
target_include_directories(lanefold_options INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(lanefold_options INTERFACE -ffp-contract=off -fno-math-errno
                                                  -fno-trapping-math -fno-semantic-interposition)
target_link_libraries(lanefold_options INTERFACE hwy::hwy lanefold_warnings)

add_subdirectory(cpu/math)
