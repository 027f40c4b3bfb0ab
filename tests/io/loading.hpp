#pragma once

#include <gmock/gmock.h>

#include "files.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/io.hpp"

namespace lanefold::test {

/// The elements in row-major order, fetched one by one.
inline std::vector<Number> elements(const AnyArray& array) {
  std::vector<Number> numbers;
  for (std::int64_t flat = 0; flat < array.size(); ++flat) {
    std::int64_t offset = 0;
    std::int64_t rest = flat;
    for (int axis = array.rank() - 1; axis >= 0; --axis) {
      offset += rest % array.shape()[axis] * array.strides()[axis];
      rest /= array.shape()[axis];
    }
    offset *= static_cast<std::int64_t>(itemsize(array.dtype()));
    const char* address = static_cast<char*>(array.data()) + offset;
    numbers.push_back(Number::load(array.dtype(), address));
  }
  return numbers;
}

class Loading : public WithFiles {
 protected:
  /// The file has no extension, so only its content can tell its format.
  [[nodiscard]] AnyArray load(const std::string& bytes) {
    return io::load(write("file " + std::to_string(++files_), bytes));
  }

  void expect_loads(const std::string& bytes, DType type, const Shape& shape,
                    const std::vector<double>& values) {
    const AnyArray array = load(bytes);
    EXPECT_EQ(name(array.dtype()), name(type));
    EXPECT_EQ(to_string(array.shape()), to_string(shape));
    const std::vector<Number> got = elements(array);
    EXPECT_EQ(std::vector<double>(got.begin(), got.end()), values);
  }

  static void expect_path_refused(const std::string& file, const std::string& cause) {
    try {
      io::load(file);
      ADD_FAILURE() << "the file was read; expected: " << cause;
    } catch (const Error& error) {
      using ::testing::HasSubstr;
      EXPECT_EQ(error.code(), ErrorCode::io);
      EXPECT_THAT(error.what(), ::testing::AllOf(::testing::StartsWith(file + ": "),
                                                 HasSubstr(cause), Not(HasSubstr("\n"))));
    }
  }

  void expect_refused(const std::string& bytes, const std::string& cause) {
    expect_path_refused(write("bad", bytes), cause);
  }

  void expect_every_cut_refused(const std::string& bytes) {
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      SCOPED_TRACE("cut to " + std::to_string(size) + " of " + std::to_string(bytes.size()));
      expect_refused(bytes.substr(0, size), "");
    }
  }

 private:
  int files_ = 0;
};

}  // namespace lanefold::test
