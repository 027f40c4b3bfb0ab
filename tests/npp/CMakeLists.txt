lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

lanefold_add_tests(lanefold_npp_tests calls_test.cpp families_test.cpp memory_test.cpp recorded.cpp reference.cpp
                   runner.cpp values.cpp)
set_source_files_properties(values.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(lanefold_npp_tests
                           PRIVATE LANEFOLD_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(
  lanefold_npp_tests PRIVATE lanefold_npps lanefold_npps_formulas lanefold_test_support
                             nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
lanefold_discover_tests(lanefold_npp_tests npp)

enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -Wall -Wextra")
# A library built with a sanitizer needs programs that are linked with it.
separate_arguments(sanitizers UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
list(FILTER sanitizers INCLUDE REGEX ^-fsanitize)
add_link_options(${sanitizers})

add_executable(lanefold_npp_c99 program.c)
target_compile_options(lanefold_npp_c99 PRIVATE -pedantic-errors)
target_link_libraries(lanefold_npp_c99 PRIVATE lanefold::npps)
lanefold_add_test(NAME npp.OurHeaderServesC99 COMMAND lanefold_npp_c99)

foreach(library cudart nppc npps)
  add_library(lanefold_old_${library} SHARED old_toolkit.c)
  target_compile_definitions(lanefold_old_${library} PRIVATE AS_${library})
  # As in NVIDIA's libraries, the symbols' version is the library's name.
  target_link_options(lanefold_old_${library} PRIVATE LINKER:--default-symver INTERFACE LINKER:--no-as-needed)
  add_executable(lanefold_npp_old_${library} old_program.c)
  target_link_libraries(lanefold_npp_old_${library} PRIVATE lanefold_old_${library})
endforeach()
foreach(library cudart nppc)
  target_link_libraries(lanefold_npp_old_${library} PRIVATE lanefold::npps)
  lanefold_add_test(NAME npp.OldHeadersAreRefused/${library} COMMAND lanefold_npp_old_${library} -3 0)
endforeach()
# As in nvcc's default, the runtime is in the program, and its symbols are hidden.
add_executable(lanefold_npp_old_static old_program.c old_toolkit.c)
target_compile_definitions(lanefold_npp_old_static PRIVATE AS_cudart HIDDEN)
target_link_libraries(lanefold_npp_old_static PRIVATE lanefold::npps)
lanefold_add_test(NAME npp.OldHeadersAreRefused/static COMMAND lanefold_npp_old_static -3 0)
# A sanitizer's runtime refuses to be loaded after another library.
if(NOT sanitizers)
  lanefold_add_test(NAME npp.PreloadingLeavesAnOldNppInPlace COMMAND lanefold_npp_old_npps 0 200)
  set_tests_properties(npp.PreloadingLeavesAnOldNppInPlace
                       PROPERTIES ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:lanefold_npps>)
endif()
add_executable(lanefold_npp_c99_old_cuda program.c)
target_link_libraries(lanefold_npp_c99_old_cuda PRIVATE lanefold::npps lanefold_old_cudart)
lanefold_add_test(NAME npp.OurHeaderServesAnOldCuda COMMAND lanefold_npp_c99_old_cuda)

find_package(CUDAToolkit QUIET)
set(roots ${NPP_ROOT} $ENV{NPP_ROOT})
find_path(NPP_INCLUDE_DIR npps.h HINTS ${roots} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(NPP_SIGNAL npps HINTS ${roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
# Older releases give lengths and sizes other types.
if(NOT (CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13 AND NPP_INCLUDE_DIR AND NPP_SIGNAL))
  message(STATUS "No CUDA 13 with NPP (set NPP_ROOT): not testing against NVIDIA's headers")
  return()
endif()

add_library(lanefold_npp_program OBJECT program.c)
target_compile_definitions(lanefold_npp_program PRIVATE WITH_NVIDIA_HEADERS)
target_include_directories(lanefold_npp_program SYSTEM PUBLIC ${NPP_INCLUDE_DIR})
target_link_libraries(lanefold_npp_program PUBLIC CUDA::cudart)

add_executable(lanefold_npp_relinked prototypes.c)
target_link_libraries(lanefold_npp_relinked PRIVATE lanefold_npp_program lanefold::npps)
foreach(device cpu cuda)
  lanefold_add_test(NAME npp.Relinked/${device} COMMAND lanefold_npp_relinked ${device})
  set_tests_properties(npp.Relinked/${device} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(NOT sanitizers)
  add_executable(lanefold_npp_original)
  target_link_libraries(lanefold_npp_original PRIVATE lanefold_npp_program ${NPP_SIGNAL})
  lanefold_add_test(NAME npp.Preloaded COMMAND lanefold_npp_original)
  set_tests_properties(npp.Preloaded PROPERTIES ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:lanefold_npps>)
endif()
