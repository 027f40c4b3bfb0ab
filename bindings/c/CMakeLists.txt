# Part of liblanefold, but compiled against the public headers alone.
add_library(lanefold_c OBJECT accumulators.cpp arrays.cpp boundary.cpp evaluation.cpp functions.cpp opencl.cpp)
target_include_directories(lanefold_c PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lanefold_c PRIVATE lanefold_warnings)
target_link_libraries(lanefold PRIVATE lanefold_c)
