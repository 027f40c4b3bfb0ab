add_library(lanefold_tables OBJECT comparison.cpp description.cpp joined.cpp measure.cpp names.cpp text.cpp)
target_link_libraries(lanefold_tables PRIVATE lanefold_options)
target_link_libraries(lanefold PRIVATE lanefold_tables)
