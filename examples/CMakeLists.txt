# Each example checks its own results, so it is a test too.
add_executable(lanefold_iq_stream iq_stream.cpp)
target_link_libraries(lanefold_iq_stream PRIVATE lanefold::lanefold lanefold_warnings)
foreach(device cpu cuda)
  add_test(NAME examples.IqStream/${device} COMMAND lanefold_iq_stream ${device})
endforeach()
set_tests_properties(examples.IqStream/cuda PROPERTIES SKIP_REGULAR_EXPRESSION "is not available")
