// Files for the tests of the readers and of the command line.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace lanefold::test {

/// A fixture with a temporary folder.
class WithFiles : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  /// Returns the file's path.
  [[nodiscard]] std::string write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "lanefold-test-XXXXXX";
};

inline std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// `value` in `width` bytes.
inline std::string little(std::int64_t value, std::size_t width) {
  return bytes_of<std::int64_t>({value}).substr(0, width);
}
inline std::string big(std::int64_t value, std::size_t width) {
  const std::string bytes = little(value, width);
  return {bytes.rbegin(), bytes.rend()};
}

/// A .npy file with this very header text.
inline std::string npy_with_header(const std::string& header, const std::string& data,
                                   char version = 1) {
  const std::string length = bytes_of<std::size_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

/// A .npy file as NumPy writes it; `descr` and `shape` are Python literals.
inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                       bool fortran = false) {
  std::string header = "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
                       ", 'shape': " + shape + ", }";
  header.append(63 - (header.size() + 10) % 64, ' ');
  return npy_with_header(header + "\n", data);
}

/// The folder of sample files, which are not part of the project; null if there is none.
inline const char* const samples = std::getenv("LANEFOLD_SAMPLES");

inline std::string sample(const std::string& name) { return std::filesystem::path(samples) / name; }

#define LANEFOLD_NEEDS_SAMPLES() \
  if (samples == nullptr)        \
  GTEST_SKIP() << "LANEFOLD_SAMPLES does not name the folder of sample files"

}  // namespace lanefold::test
