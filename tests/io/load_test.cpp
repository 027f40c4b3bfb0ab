#include <sys/stat.h>

#include "loading.hpp"
#include "sounds.hpp"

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
  const io::Reader file(write("a.npy", bytes));
  for (const AnyArray& each : {file.read(), file.map({0}, {2})}) {
    const Array<std::uint8_t> array(each);
    array[0] = 9;
    EXPECT_THAT(array, testing::ElementsAre(9, 2));
    EXPECT_EQ(contents(path("a.npy")), bytes);
  }
}

TEST_F(Loading, AFileThatShrinksLeavesWhatWasLoadedAndRefusesMore) {
  const std::string data(20'000, '\7');
  for (const std::string& file : {write("a.npy", npy("'|u1'", "(20000,)", data)),
                                  write("a.wav", wav({.bits = 8, .data = data}))}) {
    const Array<std::uint8_t> loaded(io::load(file));
    const io::Reader reader(file);
    for (const std::size_t size : {std::filesystem::file_size(file) - 1, std::size_t{0}}) {
      std::filesystem::resize_file(file, size);
      EXPECT_EQ(loaded[19'999], 7);
      EXPECT_THAT(
          [&] { return reader.read(); },
          testing::ThrowsMessage<Error>(file + ": the file shrank while it was being read"));
    }
  }
}

}  // namespace
}  // namespace lanefold::test
