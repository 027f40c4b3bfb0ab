find_package(Threads REQUIRED)

lanefold_add_c99_program(lanefold_c_results results_test.c)
foreach(device cpu cuda opencl)
  lanefold_add_test(NAME c.Results/${device} COMMAND lanefold_c_results ${device})
  set_tests_properties(c.Results/${device} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

lanefold_add_c99_program(lanefold_c_errors errors_test.c)
target_link_libraries(lanefold_c_errors PRIVATE Threads::Threads)
lanefold_add_test(NAME c.Errors COMMAND lanefold_c_errors)

if(LANEFOLD_OPENCL)
  lanefold_require(OpenCL ocl-icd-opencl-dev)
  lanefold_add_c99_program(lanefold_c_opencl opencl_test.c)
  target_link_libraries(lanefold_c_opencl PRIVATE OpenCL::OpenCL)
  lanefold_add_test(NAME c.OwnQueue/opencl COMMAND lanefold_c_opencl)
  set_tests_properties(c.OwnQueue/opencl PROPERTIES SKIP_RETURN_CODE 77)
endif()
