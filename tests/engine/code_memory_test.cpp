// The memory of the CPU's compiled loops. This program replaces mprotect, to stand for a system
// that refuses, so it is apart from the other tests.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <thread>

#include "support/on_device.hpp"

namespace {

std::atomic<int> refusal = 0;  ///< the errno of a request for executable memory, unless it is 0
std::atomic<int> granted = 0;
std::atomic<int> granted_writable = 0;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" [[gnu::visibility("default")]] int mprotect(void* address, std::size_t bytes,
                                                       int protection) noexcept {
  if ((protection & PROT_EXEC) != 0) {
    if (refusal != 0) return errno = refusal, -1;
    ++((protection & PROT_WRITE) != 0 ? granted_writable : granted);
  }
  return static_cast<int>(syscall(SYS_mprotect, address, bytes, protection));
}

namespace lanefold::test {
namespace {

using testing::HasSubstr;

/// A formula of its own for each `shape`, and its value.
std::pair<Scalar<std::int64_t>, std::int64_t> formula(int shape, std::int64_t length = 100) {
  Expr<std::int64_t> x = iota({length});
  std::int64_t total = length * (length - 1) / 2;
  for (int bits = shape + 2; bits > 1; bits /= 2) {
    x = bits % 2 == 0 ? x + 3 : x * 2;
    total = bits % 2 == 0 ? total + 3 * length : total * 2;
  }
  return {sum(x), total};
}

bool is_right(int shape, std::int64_t length = 100) {
  const auto [total, want] = formula(shape, length);
  return read(total) == want;
}

/// Of mappings with no file.
std::size_t mapped_bytes(const std::string& permissions) {
  std::ifstream maps("/proc/self/maps");
  std::size_t bytes = 0;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    std::size_t first = 0;
    std::size_t last = 0;
    char dash = 0;
    std::array<std::string, 5> rest;
    fields >> std::hex >> first >> dash >> last >> rest[0] >> rest[1] >> rest[2] >> rest[3] >>
        rest[4];
    if (rest[0].starts_with(permissions) && rest[4].empty()) bytes += last - first;
  }
  return bytes;
}

bool succeeds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

class CodeMemory : public testing::Test {
  void SetUp() override {
    if (explain(formula(0).first).find("interpreted") != std::string::npos)
      GTEST_SKIP() << "no loops are compiled here";
  }
};

TEST_F(CodeMemory, IsNeverWritableAndExecutable) {
  const int before = granted;
  EXPECT_TRUE(is_right(1));
  EXPECT_THAT(explain(formula(1).first), HasSubstr("compiled for avx"));
  EXPECT_GT(granted, before);
  EXPECT_EQ(granted_writable, 0);
  EXPECT_GT(mapped_bytes("r-x"), 0U);
  EXPECT_EQ(mapped_bytes("rwx"), 0U);
}

TEST_F(CodeMemory, WhereItIsForbiddenPassesAreInterpreted) {
  for (const int reason : {EACCES, EPERM}) {
    EXPECT_TRUE(succeeds_in_child([reason] {
      refusal = reason;
      return is_right(2) && is_right(3) &&
             explain(formula(2).first).find("interpreted") != std::string::npos;
    }));
  }
}

TEST_F(CodeMemory, AShortageIsAnErrorThatPasses) {
  const std::size_t before = mapped_bytes("r-x");
  refusal = ENOMEM;
  EXPECT_THROW(is_right(4), std::bad_alloc);
  refusal = 0;
  EXPECT_EQ(mapped_bytes("r-x"), before);
  EXPECT_TRUE(is_right(4));
  EXPECT_THAT(explain(formula(4).first), HasSubstr("compiled"));
}

TEST_F(CodeMemory, IsBoundedAndOutlivesItsThreadOnlyInPlans) {
  const std::size_t before = mapped_bytes("r-x");
  const Array<std::int64_t> result(Device(), {});
  std::optional<Plan> plan;
  std::size_t most = 0;
  std::thread([&] {
    plan = compile(into(result, formula(5).first));
    for (int shape = 0; shape < 4000; ++shape) {
      ASSERT_TRUE(is_right(shape));
      if (shape % 100 == 0) most = std::max(most, mapped_bytes("r-x"));
    }
  }).join();
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  EXPECT_LT(most - before, 1600 * page);
  EXPECT_EQ(mapped_bytes("r-x") - before, page);
  plan->run();
  EXPECT_EQ(*result.data(), formula(5).second);
}

TEST_F(CodeMemory, AChildThatIsForkedWhileOthersCompileCompilesToo) {
  std::atomic<bool> stop = false;
  std::thread other([&stop] {
    for (int shape = 0; !stop; ++shape) EXPECT_TRUE(is_right(shape % 5000));
  });
  for (int turn = 0; turn < 20; ++turn)
    EXPECT_TRUE(succeeds_in_child([] { return is_right(0) && is_right(6000, 100'000); }));
  stop = true;
  other.join();
}

TEST_F(CodeMemory, ANewLengthCompilesNothing) {
  ASSERT_TRUE(is_right(7, 2));
  const Counters used = counted([] {
    for (std::int64_t length = 3; length < 20'000'000; length = 2 * length + 1)
      EXPECT_TRUE(is_right(7, length));
  });
  EXPECT_EQ(used.compilations(), 0);
}

}  // namespace
}  // namespace lanefold::test
