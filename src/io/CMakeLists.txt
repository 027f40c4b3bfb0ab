lanefold_require_module(sndfile libsndfile1-dev)
lanefold_require_module(flac libflac-dev)
lanefold_require_module(libpng libpng-dev)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

add_library(
  lanefold_io SHARED
  audio/flac.cpp
  image/image_formats.cpp
  image/image_writers.cpp
  input_file.cpp
  formats.cpp
  load.cpp
  modules.cpp
  archive/archive.cpp
  archive/folder.cpp
  archive/members.cpp
  archive/safetensors.cpp
  archive/tar.cpp
  archive/zip.cpp
  array/npy.cpp
  array/npy_header.cpp
  output_file.cpp
  audio/pcm.cpp
  image/picture.cpp
  array/raw.cpp
  audio/recording.cpp
  audio/riff.cpp
  samples.cpp
  save.cpp
  array/sigmf.cpp
  audio/wav.cpp
  audio/wav_codecs.cpp
  audio/wav_format.cpp
  audio/wav_writer.cpp)
add_library(lanefold::io ALIAS lanefold_io)
lanefold_precompile(lanefold_io <filesystem>)
set_target_properties(
  lanefold_io
  PROPERTIES EXPORT_NAME io
             VERSION ${PROJECT_VERSION}
             SOVERSION ${lanefold_abi})
target_include_directories(lanefold_io PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(
  lanefold_io
  PUBLIC lanefold::lanefold
  PRIVATE PkgConfig::sndfile PkgConfig::flac PkgConfig::libpng nlohmann_json::nlohmann_json
          ${CMAKE_DL_LIBS} lanefold_warnings)

if(LANEFOLD_ZIP)
  lanefold_require_module(libzip libzip-dev)
  target_link_libraries(lanefold_io PRIVATE PkgConfig::libzip)
  set_source_files_properties(archive/zip.cpp PROPERTIES COMPILE_DEFINITIONS LANEFOLD_ZIP)
endif()

# A reader that the library loads at its first use; see modules.cpp.
set(lanefold_io_modules "")
macro(lanefold_add_reader name dependency)
  add_library(lanefold_io_${name} MODULE ${ARGN})
  set_target_properties(lanefold_io_${name} PROPERTIES PREFIX "")
  target_include_directories(lanefold_io_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(lanefold_io_${name} PRIVATE lanefold::lanefold ${dependency} lanefold_warnings)
  add_dependencies(lanefold_io lanefold_io_${name})
  list(APPEND lanefold_io_modules lanefold_io_${name})
endmacro()
if(LANEFOLD_IMAGES)
  lanefold_require_module(GraphicsMagick libgraphicsmagick1-dev)
  lanefold_add_reader(images PkgConfig::GraphicsMagick image/image.cpp)
endif()
if(LANEFOLD_HDF5)
  lanefold_require_module(hdf5 libhdf5-dev)
  lanefold_add_reader(hdf5 PkgConfig::hdf5 hdf5/module.cpp hdf5/netcdf.cpp hdf5/types.cpp)
endif()
set(lanefold_io_modules ${lanefold_io_modules} PARENT_SCOPE)
