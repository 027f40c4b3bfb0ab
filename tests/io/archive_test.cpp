// The parsers of named arrays that are ours. test_load.py has files from the field's writers.
#include "loading.hpp"

namespace lanefold::test {
namespace {

using testing::ElementsAre;

std::string tensor(const std::string& name, const std::string& type, const std::string& shape,
                   int begin, int end) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":[)" +
         std::to_string(begin) + "," + std::to_string(end) + "]}";
}

std::string safetensors(const std::string& members, const std::string& data) {
  return little(std::ssize(members) + 2, 8) + "{" + members + "}" + data;
}

class Archives : public Loading {
 protected:
  static std::vector<double> values(const AnyArray& array) {
    const std::vector<Number> numbers = elements(array);
    return {numbers.begin(), numbers.end()};
  }
  const std::string three = bytes_of<float>({1, 2, 3});
};

TEST_F(Archives, SafetensorsNeedNotBeAlignedAndMayBeEmpty) {
  std::vector<float> many(50'000, 7);
  many.back() = 8;
  std::string members =
      tensor("w", "F32", "[50000]", 0, 200'000) + "," + tensor("none", "F32", "[0,3]", 0, 0);
  while ((members.size() + 10) % 4 != 1) members += ' ';
  const io::Archive file(write("a", safetensors(members, bytes_of(many))));
  EXPECT_EQ(values(file.open("w").map({0}, {50'000})),
            std::vector<double>(many.begin(), many.end()));
  EXPECT_EQ(file.open("none").read().shape(), Shape(0, 3));
}

TEST_F(Archives, SafetensorsMustAgreeWithThemselves) {
  const std::string w = tensor("w", "F32", "[3]", 0, 12);
  const auto expect = [&](const std::string& members, const std::string& cause) {
    expect_refused(safetensors(members, three), cause);
  };
  expect(tensor("w", "F32", "[3]", 0, 8),
         "array 'w': F32 of shape (3,) takes 12 bytes, but its data_offsets span 8");
  expect(tensor("w", "F32", "[4]", 0, 16), "array 'w': truncated");
  expect(tensor("w", "F32", "[0]", 12, 0), "array 'w': its data_offsets are in the wrong order");
  expect(tensor("w", "F32", "[2]", 4, 12), "array 'w': the bytes before its data belong to no");
  expect(tensor("w", "F32", "[2]", 0, 8), "its last 4 bytes belong to no array");
  expect(w + "," + tensor("v", "F32", "[1]", 8, 12), "array 'v': its data overlaps 'w'");
  expect(w + "," + tensor("w", "F32", "[0]", 0, 0), "two entries have the name 'w'");
  expect(tensor("w", "F32", "[4294967296,4294967296]", 0, 12), "array 'w': the shape");
  for (const std::string shape : {"[-3]", "[1.5]", "3", "[[3]]", "[18446744073709551615]"})
    expect(tensor("w", "F32", shape, 0, 12), "array 'w': its shape is not one list of whole");
  expect(R"("w":{"shape":[3]})", "array 'w': it needs a dtype");
  expect(R"("w":7)", "array 'w': its description is not an object");
  expect(w + ",", "it stops being JSON");
}

TEST_F(Archives, HeadersHaveLimits) {
  expect_refused(safetensors(R"("__metadata__":)" + std::string(99'999, '['), ""),
                 "nested more than 64 deep");
  expect_path_refused(write("a.safetensors", little(100'000'001, 8) + "{}"),
                      "over the limit of 100000000");
  expect_every_cut_refused(safetensors(tensor("w", "F32", "[3]", 0, 12), three));
  expect_path_refused(write("b.safetensors", "version https://git-lfs.github.com/spec/v1\n"),
                      "Git LFS pointer");
}

TEST_F(Archives, AnUnknownTypeLeavesTheOtherTensorsReadable) {
  const io::Archive file(write("a", safetensors(tensor("w", "F32", "[2]", 0, 8) + "," +
                                                    tensor("scale", "F8_E8M0", "[4]", 8, 12),
                                                three)));
  EXPECT_THAT(values(file.open("w").read()), ElementsAre(1, 2));
  EXPECT_EQ(file.entries()[1].kind, ArrayEntry::Kind::unread);
  EXPECT_THAT(file.entries()[1].reason, testing::HasSubstr("'F8_E8M0'"));
}

TEST_F(Archives, AnIndexMustAgreeWithItsShards) {
  std::ignore = write("1.safetensors", safetensors(tensor("w", "F32", "[3]", 0, 12), three));
  const auto index = [&](const std::string& map) {
    return write("model.safetensors.index.json", "\xef\xbb\xbf{\"weight_map\": {" + map + "}}");
  };
  EXPECT_THAT(values(io::load(index(R"("w": "1.safetensors")") + ":w")), ElementsAre(1, 2, 3));
  EXPECT_THAT(values(io::load(path(""))), ElementsAre(1, 2, 3));
  expect_path_refused(index(R"("v": "1.safetensors")"),
                      "array 'v': its shard '1.safetensors' does not hold it");
  expect_path_refused(index(R"("w": "2.safetensors")"),
                      "array 'w': its shard '2.safetensors': No such file");
  for (const std::string& shard : {path("1.safetensors"), std::string("../1.safetensors")})
    expect_path_refused(index(R"("w": ")" + shard + '"'),
                        "must be a file in the folder of the index");
  expect_path_refused(write("index.json", "{}"), "no weight_map");
}

TEST_F(Archives, AFolderWithSeveralCheckpointsIsAmbiguous) {
  for (const char* name : {"a.safetensors", "b.safetensors"})
    std::ignore = write(name, safetensors(tensor("w", "F32", "[3]", 0, 12), three));
  expect_path_refused(path(""), "name the file to read");
}

}  // namespace
}  // namespace lanefold::test
