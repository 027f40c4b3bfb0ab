// Two functions per format. `check` refuses values that the format cannot hold, as far as their
// type and shape tell, and `write` is given only values that have passed it.
#pragma once

#include "io/output_file.hpp"
#include "lanefold/io.hpp"

namespace lanefold::io {

void check_wav(const AnyExpr& values, const SaveOptions& options);
void check_png(const AnyExpr& values, const SaveOptions& options);
void check_bmp(const AnyExpr& values, const SaveOptions& options);
void check_pgm(const AnyExpr& values, const SaveOptions& options);
void check_ppm(const AnyExpr& values, const SaveOptions& options);

void write_npy(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_wav(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_png(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
void write_bmp(OutputFile& file, const AnyExpr& values, const SaveOptions& options);
/// PGM or PPM, by the number of channels.
void write_pnm(OutputFile& file, const AnyExpr& values, const SaveOptions& options);

}  // namespace lanefold::io
