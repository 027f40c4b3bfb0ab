// The input is the index of a checkpoint. Each @ in it stands for a shard that holds "a" and "b".
#include "scratch_file.hpp"
#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string header = R"({"a":{"dtype":"U8","shape":[],"data_offsets":[0,1]},)"
                                    R"("b":{"dtype":"I8","shape":[],"data_offsets":[1,2]}})";
  static const lanefold::test::ScratchFile shard(
      ".safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + "\1\2");
  std::string text;
  for (const char each : std::string(data, data + size))
    text += each == '@' ? shard.path.filename().string() : std::string{each};
  lanefold::test::ScratchFile(".index.json", text).load();
  return 0;
}
