// The input is a header, a newline and the data. The header's length is put in front.
#include <algorithm>

#include "scratch_file.hpp"
#include "target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::uint64_t length =
      std::min<std::size_t>(std::find(data, data + size, '\n') - data + 1, size);
  const std::string start(reinterpret_cast<const char*>(&length), sizeof length);
  lanefold::test::ScratchFile(".safetensors", start + std::string(data, data + size)).load();
  return 0;
}
