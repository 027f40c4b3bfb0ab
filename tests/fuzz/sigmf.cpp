// The input is the metadata of a recording of 96 bytes.
#include "scratch_file.hpp"
#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const lanefold::test::ScratchFile samples(".sigmf-data", std::string(96, 1));
  lanefold::test::ScratchFile(".sigmf-meta", std::string(data, data + size)).load();
  return 0;
}
