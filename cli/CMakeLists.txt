lanefold_require(CLI11 libcli11-dev CONFIG)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

add_executable(lanefold_cli commands.cpp main.cpp record.cpp)
set_target_properties(lanefold_cli PROPERTIES OUTPUT_NAME lanefold)
target_link_libraries(lanefold_cli PRIVATE lanefold::io CLI11::CLI11 nlohmann_json::nlohmann_json
                                           lanefold_warnings)
