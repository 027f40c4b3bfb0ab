#include <algorithm>

#include "io/npy_header.hpp"
#include "io/raw.hpp"
#include "io/readers.hpp"
#include "io/writers.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::io {

AnyArray read_npy(const MappedFile& file) {
  const NpyHeader header = parse_npy_header(file.bytes());
  Shape stored = header.shape;
  if (header.fortran_order) std::reverse(&stored[0], &stored[0] + stored.rank());
  const AnyArray array = map_samples(file, header.data_offset, header.type, header.order, stored);
  return header.fortran_order ? array.transpose() : array;
}

void write_npy(OutputFile& file, const AnyExpr& values, const SaveOptions& /*options*/) {
  const AnyArray elements = copy_to(Device(), values);
  file.write(format_npy_header(values.dtype(), values.shape()));
  file.write({static_cast<char*>(elements.data()), data_bytes(values.dtype(), values.shape())});
}

}  // namespace lanefold::io
