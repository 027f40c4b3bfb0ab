// Stands in for libFuzzer: runs the target on each file of a folder. Those whose names start with
// "bad" must be refused, and the others read.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

#include "target.hpp"

int main(int /*argc*/, char** argv) {
  int inputs = 0;
  for (const auto& entry : std::filesystem::directory_iterator(argv[1])) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    lanefold::test::refusals = 0;
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    if ((lanefold::test::refusals > 0) != entry.path().filename().string().starts_with("bad")) {
      std::cerr << entry.path() << (lanefold::test::refusals > 0 ? " is refused\n" : " is read\n");
      return 1;
    }
    ++inputs;
  }
  return inputs > 0 ? 0 : 1;
}
