lanefold_require(GTest "libgtest-dev libgmock-dev" CONFIG)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

lanefold_add_tests(lanefold_cli_tests blocks_test.cpp cli_test.cpp compare_test.cpp eval_test.cpp
                   recordings_test.cpp)
add_dependencies(lanefold_cli_tests lanefold_cli)
target_include_directories(lanefold_cli_tests PRIVATE ..)
target_compile_definitions(lanefold_cli_tests PRIVATE LANEFOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(lanefold_cli_tests PRIVATE GTest::gmock_main nlohmann_json::nlohmann_json
                                                 lanefold_warnings)
lanefold_discover_tests(lanefold_cli_tests cli)
