#include "io/audio/recording.hpp"

#include <bit>
#include <cmath>

namespace lanefold::io {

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

void add_to(detail::Provenance& provenance, const Recording& recording) {
  if (recording.format) provenance.sample_formats.push_back(recording.format->name());
  if (recording.rate) provenance.sample_rates.push_back(*recording.rate);
}

AnyArray marked(const AnyArray& array, const Recording& recording) {
  if (!recording.rate && !recording.format) return array;
  detail::Provenance provenance;
  add_to(provenance, recording);
  return detail::with_provenance(array, std::move(provenance));
}

}  // namespace lanefold::io
