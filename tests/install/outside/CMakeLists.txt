cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

if(LANEFOLD_URL)
  include(FetchContent)
  # from_git.sh says why it is built within its sources.
  FetchContent_Declare(lanefold GIT_REPOSITORY ${LANEFOLD_URL} GIT_TAG main
                       BINARY_DIR ${FETCHCONTENT_BASE_DIR}/lanefold-src/build
                       PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build)
  FetchContent_MakeAvailable(lanefold)
else()
  find_package(lanefold 0.1 REQUIRED COMPONENTS lanefold ${WANTED})
endif()

add_executable(main main.cpp)
target_link_libraries(main PRIVATE lanefold::lanefold)

if(TARGET lanefold::io)
  add_executable(files files.cpp)
  target_link_libraries(files PRIVATE lanefold::io)
endif()

if(TARGET lanefold::mpi)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE lanefold::mpi)
endif()
