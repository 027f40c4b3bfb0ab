// Raw samples, IQ extensions and SigMF.
#include <cmath>

#include "loading.hpp"

namespace lanefold::test {
namespace {

using ::testing::HasSubstr;

/// The type, the shape and the elements.
std::string shown(const AnyArray& array) {
  std::string text = std::string(name(array.dtype())) + " " + to_string(array.shape());
  for (const Number& number : elements(array)) {
    text += " " + std::to_string(std::lround(number.real().as<double>()));
    if (number.is_complex()) text += "," + std::to_string(std::lround(number.imag().as<double>()));
  }
  return text;
}

class Raw : public Loading {
 protected:
  std::string raw(const std::string& bytes, const io::RawLayout& layout) {
    try {
      return shown(io::load_raw(write("a.bin", bytes), layout));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), ::testing::StartsWith(path("a.bin")));
      return error.what();
    }
  }

  /// Returns the metadata's path.
  std::string sigmf(const std::string& global, const std::string& captures = "") {
    return write("a.sigmf-meta",
                 R"({"global": {)" + global + R"(}, "captures": [)" + captures + "]}");
  }

  const std::string four = bytes_of<std::int16_t>({1, -2, 3, 256});
};

TEST_F(Raw, TakesATypeAShapeAndAnOffset) {
  EXPECT_EQ(raw(four, {"int16"}), "int16 (4,) 1 -2 3 256");
  EXPECT_EQ(raw("abc" + four, {"int16", {-1, 2}, 3}), "int16 (2, 2) 1 -2 3 256");
  EXPECT_EQ(raw(four, {"ri16_be", {4, 1}}), "int16 (4, 1) 256 -257 768 1");
  EXPECT_EQ(raw(four, {"cint16"}), "cint16 (2,) 1,-2 3,256");
  EXPECT_EQ(raw(bytes_of<std::uint16_t>({0x4040}), {"bfloat16"}), "bfloat16 (1,) 3");
  EXPECT_EQ(raw(big(16777217, 4) + big(-1, 4), {"ci32_be"}), "complex128 (1,) 16777217,-1");
}

TEST_F(Raw, RefusesALayoutThatDoesNotFit) {
  EXPECT_THAT(raw(four, {}), HasSubstr("need a dtype"));
  for (const char* type : {"float", "", "c", "cf16"}) {
    EXPECT_THAT(raw(four, {type}), HasSubstr("the types are bool, int8"));
  }
  EXPECT_THAT(raw(four + "x", {"int16"}), HasSubstr("9 bytes of data are not whole samples"));
  for (const Shape& shape : {Shape(3), Shape(5), Shape(-1, 3), Shape(0, -1)}) {
    EXPECT_THAT(raw(four, {"int16", shape}), HasSubstr("4 samples of int16 do not fit"));
  }
  EXPECT_THAT(raw(four, {"int16", {-1, -1}}), HasSubstr("one -1"));
  EXPECT_THAT(raw(four, {"int16", {INT64_MAX, 4}}), HasSubstr("too large"));
  EXPECT_THAT(raw(four, {"int16", {-1}, 10}), HasSubstr("outside"));
  EXPECT_THAT(raw(four, {"int16", {-1}, -2}), HasSubstr("outside"));
}

TEST_F(Raw, AnIqExtensionGivesTheType) {
  EXPECT_EQ(shown(io::load(write("a.CU8", "BM\xff\1"))), "complex64 (2,) 66,77 255,1");
  EXPECT_EQ(shown(io::load(write("a.cs8", "\xff\1"))), "complex64 (1,) -1,1");
  EXPECT_EQ(shown(io::load(write("a.ci16", four))), "complex64 (2,) 1,-2 3,256");
  EXPECT_EQ(shown(io::load(write("a.cf32", bytes_of<float>({3, -4})))), "complex64 (1,) 3,-4");
}

TEST_F(Raw, AShortSignatureCountsOnlyWithItsExtension) {
  EXPECT_TRUE(io::is_raw(write("a.bin", "P5 1 1 255\na")));
  EXPECT_FALSE(io::is_raw(write("a.PGM", "P5 1 1 255\na")));
  EXPECT_FALSE(io::is_raw(write("a.bin", npy("'|u1'", "(1,)", "a"))));
  EXPECT_TRUE(io::is_raw(write("a.npy", four)));
}

TEST_F(Raw, EitherSigmfFileStandsForTheRecording) {
  const std::string data = write("a.SIGMF-DATA", four);
  const std::string meta =
      sigmf(R"("core:datatype": "ri16_le", "core:num_channels": 2, "core:sample_rate": 2.5e6)");
  EXPECT_EQ(shown(io::load(meta)), "int16 (2, 2) 1 -2 3 256");
  EXPECT_EQ(shown(io::load(data)), "int16 (2, 2) 1 -2 3 256");
  EXPECT_EQ(io::sample_rate(data), 2.5e6);
}

TEST_F(Raw, SigmfMayDescribeAnotherFile) {
  std::ignore = write("other.dat", "abc" + four + "z");
  const std::string meta =
      sigmf(R"("core:datatype": "ci16_le", "core:dataset": "other.dat", "core:trailing_bytes": 1)",
            R"({"core:sample_start": 0, "core:header_bytes": 3})");
  EXPECT_EQ(shown(io::load(meta)), "complex64 (2,) 1,-2 3,256");
}

TEST_F(Raw, SigmfFailuresNameTheFileAtFault) {
  const std::string type = R"("core:datatype": "ri16_le")";
  expect_path_refused(sigmf(type), "a.sigmf-data: No such file");
  expect_path_refused(write("b.sigmf-data", four), "b.sigmf-meta: No such file");
  expect_path_refused(write("b.sigmf-meta", "{"), "damaged SigMF metadata");
  std::ignore = write("a.sigmf-data", four);
  expect_path_refused(sigmf(""), "core:datatype");
  expect_path_refused(sigmf(type + R"(, "core:num_channels": 1.5)"), "core:num_channels");
  expect_path_refused(sigmf(type + R"(, "core:num_channels": 3)"), "do not fit");
  expect_path_refused(sigmf(type + R"(, "core:dataset": "../a")"), "beside");
  expect_path_refused(sigmf(type, R"({"core:sample_start": 1, "core:header_bytes": 2})"),
                      "between its captures");
}

}  // namespace
}  // namespace lanefold::test
