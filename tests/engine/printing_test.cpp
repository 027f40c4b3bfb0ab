// `<<` for arrays, expressions and reports.
#include <sstream>

#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

template <class T>
std::string printed(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

LANEFOLD_DEVICE_SUITE(Printing);

TEST_P(Printing, ShowsTheElementsInTheirShape) {
  const Array<float> x = upload<float>({0.1F, -2, 3, 4, 5, 6});
  EXPECT_EQ(printed(x.reshape({2, 3}).transpose()), "[[0.1, 4],\n [-2, 5],\n [3, 6]]");
  EXPECT_EQ(printed(x.slice(0, 0, 2) > 0), "[true, false]");
  EXPECT_EQ(printed(argmax(x)), "5");
  EXPECT_EQ(printed(copy_if(x, x > 4)), "[5, 6]");
  EXPECT_EQ(printed(x.slice(0, 0, 0)), "[]");
  EXPECT_EQ(printed(upload<int>({3}) << 2), "[12]");
}

TEST_P(Printing, ShowsOnlyTheEndsOfALargeArray) {
  const auto zero = upload<std::int64_t>({0});
  EXPECT_EQ(printed(iota<std::int64_t>({2, 1'000'000}) + zero),
            "[[0, 1, 2, ..., 999997, 999998, 999999],\n"
            " [1000000, 1000001, 1000002, ..., 1999997, 1999998, 1999999]]");
  EXPECT_EQ(printed(iota<std::int64_t>({1001, 1}) + zero),
            "[[0],\n [1],\n [2],\n ...,\n [998],\n [999],\n [1000]]");
}

TEST(PrintingReports, NamesEachField) {
  const std::vector<int> values{1, 2, 6};
  EXPECT_THAT(printed(describe(view(values))),
              testing::StartsWith("count=3 nan_count=0 inf_count=0 min=1 max=6 "));
  EXPECT_THAT(printed(compare(view(values), view(values))), testing::HasSubstr(" ok=true "));
}

}  // namespace
}  // namespace lanefold::test
