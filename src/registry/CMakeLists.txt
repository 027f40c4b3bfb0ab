add_library(lanefold_registry OBJECT call.cpp functions.cpp help.cpp numpy.cpp)
target_link_libraries(lanefold_registry PRIVATE lanefold_options)
target_link_libraries(lanefold PRIVATE lanefold_registry)
