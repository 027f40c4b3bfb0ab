#include "io/recording.hpp"

#include <bit>
#include <cmath>

namespace lanefold::io {
namespace {

/// The deleter of a marked array's owner, since only a deleter's type can be asked for.
struct Mark {
  AnyArray array;
  Recording recording;

  void operator()(const void* /*data*/) const {}
};

}  // namespace

std::string SampleFormat::name() const {
  const char* stem = kind == Kind::real ? "float" : kind == Kind::signed_integer ? "int" : "uint";
  return stem + std::to_string(bits);
}

DType SampleFormat::dtype() const {
  if (kind == Kind::real) return bits == 32 ? DType::float32 : DType::float64;
  return detail::integer_of(kind == Kind::signed_integer, std::bit_ceil((bits + 7U) / 8));
}

double SampleFormat::silence() const { return kind == Kind::unsigned_integer ? full_scale() : 0; }

double SampleFormat::full_scale() const { return kind == Kind::real ? 1 : std::ldexp(1, bits - 1); }

AnyArray marked(const AnyArray& array, const Recording& recording) {
  if (!recording.rate && !recording.format) return array;
  return AnyArray::borrow(array.data(), array.dtype(), array.shape(), array.strides(), Device(),
                          std::shared_ptr<const void>(array.data(), Mark{array, recording}));
}

std::vector<Recording> recordings_read_by(const AnyExpr& values) {
  std::vector<Recording> recordings;
  for (const auto& owner : detail::owners_of(values)) {
    if (const Mark* mark = std::get_deleter<Mark>(owner)) recordings.push_back(mark->recording);
  }
  return recordings;
}

}  // namespace lanefold::io
