#include "loading.hpp"

namespace lanefold::test {
namespace {

using Npy = Loading;

TEST_F(Npy, EveryTypeInBothByteOrders) {
  const std::vector<std::pair<std::string, DType>> codes{
      {"b1", DType::bool_},     {"i1", DType::int8},       {"i2", DType::int16},
      {"i4", DType::int32},     {"i8", DType::int64},      {"u1", DType::uint8},
      {"u2", DType::uint16},    {"u4", DType::uint32},     {"u8", DType::uint64},
      {"f2", DType::float16},   {"f4", DType::float32},    {"f8", DType::float64},
      {"c8", DType::complex64}, {"c16", DType::complex128}};
  for (const auto& [code, type] : codes) {
    SCOPED_TRACE(code);
    std::string data(2 * itemsize(type), '\0');
    Number(1).store(type, data.data());
    expect_loads(npy("'<" + code + "'", "(2,)", data), type, {2}, {1, 0});
    std::reverse(data.begin(), data.begin() + itemsize(detail::part_of(type)));
    expect_loads(npy("'>" + code + "'", "(2,)", data), type, {2}, {1, 0});
  }
}

TEST_F(Npy, TypesThatNumPyLacks) {
  expect_loads(npy("'<V2'", "(1,)", little(0xc020, 2)), DType::bfloat16, {1}, {-2.5});
  const AnyArray pairs =
      load(npy("[('re', '>i2'), ('im', '>i2')]", "(1,)", big(3, 2) + big(-4, 2)));
  EXPECT_EQ(View<cint16>(pairs)[0], (cint16{3, -4}));
}

TEST_F(Npy, AnyByteButZeroIsTrue) {
  const AnyArray mask = load(npy("'|b1'", "(3,)", bytes_of<std::uint8_t>({0, 1, 255})));
  EXPECT_EQ(std::string(static_cast<char*>(mask.data()), 3), bytes_of<std::uint8_t>({0, 1, 1}));
}

TEST_F(Npy, FortranOrder) {
  const std::string data = bytes_of<std::int16_t>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11});
  expect_loads(npy("'<i2'", "(2, 3, 2)", data, true), DType::int16, {2, 3, 2},
               {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_F(Npy, ScalarsAndEmptyArrays) {
  expect_loads(npy("'<f8'", "()", bytes_of<double>({2.5})), DType::float64, {}, {2.5});
  expect_loads(npy("'<f4'", "(0, 3)", ""), DType::float32, {0, 3}, {});
}

TEST_F(Npy, EveryVersionWithHeadersFromOtherWriters) {
  for (const char version : {1, 2, 3}) {
    const std::string file =
        npy_with_header(R"({"shape":(1L,2L),"fortran_order":False,"descr":"<f8"})",
                        bytes_of<double>({1.5, -2}), version);
    expect_loads(file, DType::float64, {1, 2}, {1.5, -2});
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(load(file).data()) % alignof(double), 0);
  }
}

TEST_F(Npy, RefusesTruncation) {
  expect_every_cut_refused(npy("'<f4'", "(2,)", bytes_of<float>({1, 2})));
  expect_refused(npy("'<f4'", "(1000000000000,)", "1234"),
                 "promises 4000000000000 bytes of data but the file holds 4");
}

TEST_F(Npy, RefusesAbsurdShapes) {
  expect_refused(npy("'<f4'", "(4294967296, 4294967296)", ""), "too large");
  expect_refused(npy("'<f4'", "(0, 4294967296, 4294967296)", ""), "too large");
  expect_refused(npy("'<f4'", "(99999999999999999999,)", ""), "a length");
  expect_refused(npy("'<f4'", "(-1,)", ""), "a length");
  expect_refused(npy("'<f4'", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", "1234"), "more than 8 axes");
}

TEST_F(Npy, RefusesOtherTypesAndDamagedHeaders) {
  for (const std::string descr : {"'<U3'", "'<f16'", "'<M8[ns]'", "'|V4'", "''"}) {
    expect_refused(npy(descr, "(0,)", ""), descr + " is not read");
  }
  expect_refused(npy("'|O'", "(0,)", ""), "pickle is not read");
  expect_refused(npy("'|V2'", "(0,)", ""), "how NumPy saves bfloat16; give their dtype");
  expect_refused(npy("[('x', '<f4'), ('y', '<f4')]", "(0,)", ""), "record");
  expect_refused(npy_with_header("{'descr': '<f4', 'shape': ()}", "1234"), "it needs");
  expect_refused(npy_with_header("{'descr' '<f4'}", ""), "expected :");
  expect_refused(npy_with_header("{}", "", 4), "version 4");
}

}  // namespace
}  // namespace lanefold::test
