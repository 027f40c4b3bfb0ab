// The input is a SigMF archive. Its checksums are made right, so that a change gets past them.
#include <cstdio>

#include "scratch_file.hpp"
#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t block = 512;
  std::string bytes(data, data + size);
  for (std::size_t at = 0; at + block <= size; at += block) {
    if (bytes.compare(at + 257, 5, "ustar") != 0) continue;
    bytes.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const unsigned char each : bytes.substr(at, block)) sum += each;
    std::snprintf(&bytes[at + 148], 7, "%06o", sum % 01000000);
  }
  lanefold::test::ScratchFile(".sigmf", bytes).load();
  return 0;
}
