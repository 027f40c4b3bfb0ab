cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(lanefold 0.1 REQUIRED)

add_executable(main main.cpp)
target_link_libraries(main PRIVATE lanefold::lanefold)

if(TARGET lanefold::io)
  add_executable(files files.cpp)
  target_link_libraries(files PRIVATE lanefold::io)
endif()
