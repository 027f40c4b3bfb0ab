#include "io/array/npy_header.hpp"
#include "io/readers.hpp"
#include "io/writers.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {

Samples npy_samples(const InputFile& file, std::optional<DType> opaque) {
  return parse_npy_header(file, opaque).samples_in(file);
}

void write_npy(OutputFile& file, const AnyExpr& values, const SaveOptions& /*options*/) {
  const AnyArray elements = copy_to(Device(), values);
  file.write(format_npy_header(values.dtype(), values.shape()));
  file.write({static_cast<char*>(elements.data()), data_bytes(values.dtype(), values.shape())});
}

}  // namespace lanefold::io
