// The input is a .npy file without its signature, which keeps it from the other formats' codecs.
#include "scratch_file.hpp"
#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lanefold::test::ScratchFile(".npy", "\x93NUMPY" + std::string(data, data + size)).load();
  return 0;
}
