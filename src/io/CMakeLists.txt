lanefold_require_module(sndfile libsndfile1-dev)
lanefold_require_module(GraphicsMagick libgraphicsmagick1-dev)
lanefold_require_module(flac libflac-dev)
lanefold_require_module(libpng libpng-dev)
lanefold_require(nlohmann_json nlohmann-json3-dev CONFIG)

add_library(
  lanefold_io SHARED
  audio/flac.cpp
  image/image.cpp
  image/image_formats.cpp
  image/image_writers.cpp
  input_file.cpp
  load.cpp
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
             SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(lanefold_io PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(
  lanefold_io
  PUBLIC lanefold::lanefold
  PRIVATE PkgConfig::sndfile PkgConfig::GraphicsMagick PkgConfig::flac PkgConfig::libpng
          nlohmann_json::nlohmann_json lanefold_warnings)
