# An object library, so that tests can plan a call without making it.
add_library(lanefold_npps_formulas OBJECT formulas.cpp)
target_include_directories(lanefold_npps_formulas PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lanefold_npps_formulas PUBLIC lanefold lanefold_warnings)

add_library(lanefold_npps SHARED entry_points.cpp execute.cpp memory.cpp toolkit.cpp)
add_library(lanefold::npps ALIAS lanefold_npps)
target_link_libraries(lanefold_npps PRIVATE lanefold_npps_formulas ${CMAKE_DL_LIBS})
target_include_directories(lanefold_npps PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(lanefold_npps PRIVATE LINKER:--version-script=${exports})
set_target_properties(
  lanefold_npps PROPERTIES EXPORT_NAME npps LINK_DEPENDS ${exports} VERSION ${PROJECT_VERSION}
                           SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(lanefold_npps_nonshared STATIC nonshared.cpp)
target_link_options(lanefold_npps_nonshared INTERFACE LINKER:-u,lanefold_npps_runtime_version)
set_target_properties(
  lanefold_npps_nonshared PROPERTIES EXPORT_NAME npps_nonshared POSITION_INDEPENDENT_CODE ON
                                     INTERPROCEDURAL_OPTIMIZATION OFF LINKER_LANGUAGE CXX)
target_link_libraries(lanefold_npps INTERFACE lanefold_npps_nonshared)
