// Malloc, Set, Zero and Copy, for each type.
#include <cstring>
#include <numeric>

#include "npp/runner.hpp"
#include "support/on_device.hpp"

namespace lanefold::npp {
namespace {

class NppMemory : public test::OnDevice {
 protected:
  /// The value's bytes are all high, so that a float is a NaN with a payload.
  template <class T, class Set, class Zero, class Copy>
  void check(const Set& set, const Zero& zero, const Copy& copy) const {
    constexpr std::size_t n = 1003;
    std::array<std::uint8_t, sizeof(T)> bytes{};
    bytes.fill(0xff);
    bytes[0] = 0xf1;
    const auto value = std::bit_cast<T>(bytes);
    std::vector<std::uint8_t> want((2 * n + 3) * sizeof(T));
    std::iota(want.begin(), want.end(), 0);
    const Array<std::uint8_t> memory = upload(want);
    default_stream(device).acquire(memory);
    const NppStreamContext context = context_for(default_stream(device));
    T* const first = reinterpret_cast<T*>(memory.data()) + 1;

    EXPECT_EQ(set(value, first, n - 7, context), NPP_SUCCESS);
    EXPECT_EQ(zero(first + 2, 5, context), NPP_SUCCESS);
    EXPECT_EQ(copy(first, first + n + 1, n, context), NPP_SUCCESS);
    EXPECT_EQ(copy(first, first, n, context), NPP_SUCCESS);
    EXPECT_EQ(copy(first, first + n - 1, n, context), NPP_BAD_ARGUMENT_ERROR);
    EXPECT_EQ(copy(nullptr, first, n, context), NPP_NULL_POINTER_ERROR);
    EXPECT_EQ(set(value, nullptr, n, context), NPP_NULL_POINTER_ERROR);
    EXPECT_EQ(zero(first, 0, context), NPP_SIZE_ERROR);

    const auto at = [&want](std::size_t element) { return &want[(element + 1) * sizeof(T)]; };
    for (std::size_t i = 0; i < n - 7; ++i) std::ranges::copy(bytes, at(i));
    std::fill(at(2), at(7), 0);
    std::copy(at(0), at(n), at(n + 1));
    EXPECT_EQ(test::download(memory), want);
  }
};
LANEFOLD_RUN_ON(NppMemory, "cpu", "cuda");

TEST_P(NppMemory, SetZeroAndCopyWriteEveryBitAndNothingElse) {
#define LANEFOLD_ROW(T) check<Npp##T>(nppsSet_##T##_Ctx, nppsZero_##T##_Ctx, nppsCopy_##T##_Ctx);
  LANEFOLD_NPPS_TYPES(LANEFOLD_ROW)
#undef LANEFOLD_ROW
}

TEST_P(NppMemory, MallocGivesAGpusMemoryOrNull) {
  EXPECT_EQ(nppsMalloc_64fc(SIZE_MAX / 16 + 2), nullptr);
  nppsFree(nullptr);
  if (device == Device()) return;
  Npp32s* memory = nppsMalloc_32s(100);
  ASSERT_NE(memory, nullptr);
  EXPECT_EQ(nppsSet_32s_Ctx(3, memory, 100, context_for(default_stream(device))), NPP_SUCCESS);
  EXPECT_EQ(read(sum(view(memory, {100}, device))), 300);
  nppsFree(memory);
}

}  // namespace
}  // namespace lanefold::npp
