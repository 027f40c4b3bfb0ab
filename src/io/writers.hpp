// One writer per format. Each refuses values that its format cannot hold.
#pragma once

#include "io/output_file.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {

void write_npy(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_wav(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_png(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_bmp(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_pgm(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_ppm(OutputFile& file, const AnyExpr& values, const SaveOptions& options);

}  // namespace lanefold::io
