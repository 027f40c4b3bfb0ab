add_executable(lanefold_cub_tests cub_test.cu)
set_target_properties(lanefold_cub_tests PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Shared)
# CMake before 3.25.2 does not know how to ask nvcc for C++20.
target_compile_options(lanefold_cub_tests PRIVATE -std=c++20 --extended-lambda -Xcompiler=-O0)
target_link_libraries(lanefold_cub_tests PRIVATE lanefold_test_support)
lanefold_discover_tests(lanefold_cub_tests cub)
