#include "support/on_device.hpp"

namespace lanefold::test {

void OnDevice::SetUp() {
  try {
    device = Device(GetParam());
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
}

void expect_error(const std::function<void()>& call, ErrorCode code,
                  const std::vector<std::string>& fragments) {
  try {
    call();
    ADD_FAILURE() << "no error about " << testing::PrintToString(fragments);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    for (const std::string& fragment : fragments)
      EXPECT_THAT(error.what(), testing::HasSubstr(fragment));
  }
}

Counters counted(const std::function<void()>& call) {
  const Counters before = counters();
  call();
  return counters() - before;
}

void occupy(const Stream& stream) {
  // An OpenCL device may be the CPU.
  const int count = stream.device().kind() == "cuda" ? 1 << 30 : 1 << 22;
  if (stream.device() != Device()) eval(stream, sum(sin(iota<float>({count}))));
}

}  // namespace lanefold::test
