lanefold_require(CLI11 libcli11-dev CONFIG)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

add_library(lanefold_cli_parser OBJECT functions.cpp parser.cpp plain_numbers.cpp record.cpp tokens.cpp)
target_include_directories(lanefold_cli_parser PUBLIC .)
target_link_libraries(lanefold_cli_parser PRIVATE lanefold::lanefold nlohmann_json::nlohmann_json
                                                  lanefold_warnings)

add_executable(lanefold_cli blocks.cpp commands.cpp inputs.cpp main.cpp mapped_inputs.cpp
                            mismatches.cpp outputs.cpp file_reports.cpp first_place.cpp
                            channels.cpp distributions.cpp rank_finder.cpp
                            archive_parts.cpp archive_reports.cpp)
# CLI11 takes far longer to optimise than to run.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(lanefold_cli PROPERTIES OUTPUT_NAME lanefold)
target_link_libraries(lanefold_cli PRIVATE lanefold_cli_parser lanefold::io CLI11::CLI11
                                           nlohmann_json::nlohmann_json lanefold_warnings)
