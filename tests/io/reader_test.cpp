// Files read in parts.
#include <numeric>
#include <random>

#include "loading.hpp"

namespace lanefold::test {
namespace {

/// Reads random parts of a file of shape (4, 5, 6), whose element (i, j, k) is `value(i, j, k)`.
template <class Value>
void expect_parts(const io::Reader& file, const Value& value) {
  ASSERT_EQ(file.shape(), Shape(4, 5, 6));
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Dims start(0, 0, 0);
    Shape extent = file.shape();
    for (int axis = 0; axis < 3; ++axis) {
      if (random() % 2 == 0) continue;
      start[axis] = static_cast<std::int64_t>(random() % extent[axis]);
      extent[axis] = static_cast<std::int64_t>(random() % (extent[axis] - start[axis] + 1));
    }
    const AnyArray part = trial % 2 == 0 ? file.read(start, extent) : file.map(start, extent);
    ASSERT_EQ(part.shape(), extent);
    ASSERT_EQ(part.dtype(), file.dtype());
    std::int64_t at = 0;
    for (const Number& got : elements(part)) {
      const Dims index(at / extent[2] / extent[1], at / extent[2] % extent[1], at % extent[2]);
      const std::complex<double> want =
          value(start[0] + index[0], start[1] + index[1], start[2] + index[2]);
      ASSERT_EQ(got.as<std::complex<double>>(), want) << to_string(start) << to_string(extent);
      ++at;
    }
  }
}

std::string counting(std::size_t count) {
  std::vector<std::int16_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return bytes_of(values);
}

double row_major(double i, double j, double k) { return 30 * i + 6 * j + k; }

TEST_F(Loading, ReadsAnyPartInEitherOrder) {
  expect_parts(io::Reader(write("c.npy", npy("'<i2'", "(4, 5, 6)", counting(120)))), row_major);
  expect_parts(io::Reader(write("f.npy", npy("'>i2'", "(4, 5, 6)", counting(120), true))),
               [](double i, double j, double k) { return 256 * (i + 4 * j + 20 * k); });
}

TEST_F(Loading, ReadsAnyPartOfUnalignedIq) {
  const std::string path = write("a.ci16", "abc" + counting(240));
  expect_parts(io::Reader(path, {.shape = {4, 5, 6}, .offset = 3}),
               [](double i, double j, double k) {
                 return std::complex(2 * row_major(i, j, k), 2 * row_major(i, j, k) + 1);
               });
}

TEST_F(Loading, ReadsAPartOfAnImageAndRefusesOneOutside) {
  const io::Reader image(write("a.pgm", "P2 3 2 255 1 2 3 4 5 6"));
  EXPECT_EQ(image.read({1, 2}, {1, 1}).item().as<int>(), 6);
  for (const Dims& start : {Dims(1, 3), Dims(-1, 0), Dims(0)}) {
    EXPECT_THAT(
        [&] {
          (void)image.read(start, {1, 1});
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("a.pgm: a part of shape (1, 1)")));
  }
}

}  // namespace
}  // namespace lanefold::test
