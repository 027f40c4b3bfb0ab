lanefold_require(GTest "libgtest-dev libgmock-dev" CONFIG)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)
lanefold_require(ZLIB zlib1g-dev)
lanefold_require_module(flac libflac-dev)

lanefold_add_tests(
  lanefold_io_tests archive_test.cpp flac_test.cpp image_test.cpp load_test.cpp loudness_test.cpp npy_test.cpp
  raw_test.cpp reader_test.cpp samples_test.cpp save_test.cpp wav_test.cpp)
target_include_directories(lanefold_io_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanefold_io_tests PRIVATE lanefold::io GTest::gmock_main PkgConfig::flac
                                                nlohmann_json::nlohmann_json ZLIB::ZLIB lanefold_warnings)
lanefold_discover_tests(lanefold_io_tests io)
