#include <sys/stat.h>

#include "loading.hpp"

namespace lanefold::test {
namespace {

TEST_F(Loading, NamesWhatIsNoReadableFile) {
  expect_path_refused(path("absent.npy"), "No such file");
  expect_path_refused(path(""), "is a folder");
  expect_refused("", "is empty");
  expect_refused("1,2,3\n", "the formats read are .npy, WAV");
  ASSERT_EQ(mkfifo(path("pipe").c_str(), 0600), 0);
  expect_path_refused(path("pipe"), "not a regular file");
}

TEST_F(Loading, ContentDecidesTheFormat) {
  const AnyArray array = io::load(write("Größe 1.WAV", npy("'|u1'", "(2,)", "\1\2")));
  EXPECT_EQ(array.dtype(), DType::uint8);
  EXPECT_EQ(array.size(), 2);
}

TEST_F(Loading, WritingToTheArrayLeavesTheFile) {
  const std::string bytes = npy("'|u1'", "(2,)", "\1\2");
  const Array<std::uint8_t> array(io::load(write("a.npy", bytes)));
  array[0] = 9;
  EXPECT_EQ(array[0], 9);
  EXPECT_EQ(contents(path("a.npy")), bytes);
}

}  // namespace
}  // namespace lanefold::test
