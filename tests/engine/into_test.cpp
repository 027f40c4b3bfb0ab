// What `into` does with a value that its target cannot hold.
#include "support/on_device.hpp"

namespace lanefold::test {
namespace {

using std::int16_t;
using std::int64_t;
using std::int8_t;
using std::uint8_t;
using testing::ElementsAre;

class Into : public OnDevice {
 protected:
  template <class T, class Value>
  std::vector<T> stored(const Value& value, const Shape& shape = {1}) const {
    const Array<T> target(device, shape);
    run(into(target, value));
    return download(target);
  }

  template <class T, class Value>
  void expect_refused(const Value& value, const std::string& words, const Shape& shape = {1}) {
    expect_error([&] { stored<T>(value, shape); }, ErrorCode::type, {words});
  }
};

LANEFOLD_RUN_ON(Into, "cpu", "cuda", "opencl");

TEST_P(Into, AStatisticSaturates) {
  const auto x = upload<int>({200, 200});
  EXPECT_THAT(stored<uint8_t>(sum(x)), ElementsAre(255));
  EXPECT_THAT(stored<uint8_t>(min(-x)), ElementsAre(0));
  EXPECT_THAT(stored<int8_t>(dot(x, -x, keepdims)), ElementsAre(-128));
  EXPECT_THAT(stored<int8_t>(count_nonzero(full({300, 2}, x), axis(0)), {2}),
              ElementsAre(127, 127));
  EXPECT_THAT(stored<uint8_t>(full({2}, norm_l1(x)), {2}), ElementsAre(255, 255));
  EXPECT_EQ(float{stored<float16>(norm_l2_squared(x))[0]}, 65504);
  EXPECT_EQ(stored<cint16>(sum(make_complex(x * 100, x)))[0].re, 32767);
  const auto totals = sum(full({2, 2}, x), axis(1));
  EXPECT_THAT(stored<uint8_t>(copy_if(totals, x), {2}), ElementsAre(255, 255));
}

TEST_P(Into, ACastAndArithmeticStillWrap) {
  const auto x = upload<int>({200, 200});
  EXPECT_THAT(stored<uint8_t>(cast<uint8_t>(sum(x))), ElementsAre(144));
  EXPECT_THAT(stored<uint8_t>(x + x, {2}), ElementsAre(144, 144));
}

TEST_P(Into, APlanAndAnAccumulatorSaturateToo) {
  const auto x = upload<int>({1, 1});
  const Array<uint8_t> total(device, {});
  compile(into(total, sum(x))).run(bind(x, upload<int>({200, 200})));
  EXPECT_EQ(total.item(), 255);

  Accumulator seen;
  for (int block = 0; block < 2; ++block) seen.update(sum(100 * x), max(300 * x, keepdims));
  for (const AnyExpr& result : seen.results())
    EXPECT_THAT(stored<uint8_t>(result), ElementsAre(255));
}

TEST_P(Into, AnIndexThatMayNotFitIsRefused) {
  const auto x = eval(default_stream(device), iota<int>({257}));
  const auto fits = x.slice(0, 1);
  EXPECT_THAT(stored<uint8_t>(argmax(fits)), ElementsAre(255));
  EXPECT_THAT(stored<uint8_t>(argmax(fits.reshape({2, 128}), axis(1)), {2}), ElementsAre(127, 127));
  EXPECT_THAT(stored<int16_t>(argmax(x, mask(x < 0))), ElementsAre(-1));
  EXPECT_EQ(stored<uint8_t>(nonzero(fits), {256}).back(), 255);

  expect_refused<uint8_t>(argmin(x), "index of up to 256");
  expect_refused<uint8_t>(argmax_abs(x, keepdims), "index of up to 256");
  expect_refused<int8_t>(argmin_abs(x, mask(x > 0)), "index of up to 256");
  expect_refused<uint8_t>(argmax(full({2, 257}, x), axis(1)), "index of up to 256", {2});
  expect_refused<uint8_t>(nonzero(x), "index of up to 256", {257});
  expect_refused<float>(argmax(full({1 << 16, 257}, x)), "float32 cannot hold an index");
  expect_refused<std::uint64_t>(argmax(x, mask(x > 0)), "index -1");
}

TEST_P(Into, AnAccumulatorsIndexCountsAllItsBlocks) {
  const auto x = eval(default_stream(device), iota<int>({200}));
  Accumulator seen;
  seen.update(argmax(x));
  EXPECT_THAT(stored<uint8_t>(seen.results()[0]), ElementsAre(199));
  seen.update(argmax(x + 1));
  expect_refused<uint8_t>(seen.results()[0], "index of up to 399");
  EXPECT_THAT(stored<int16_t>(seen.results()[0]), ElementsAre(399));
}

TEST_P(Into, ASelectionNeedsRoomOrACount) {
  const auto x = upload<int>({1, 2, 3, 4, 5});
  expect_error([&] { stored<int>(copy_if(x, x > 0), {2}); }, ErrorCode::shape,
               {"room for 2", "up to 5", "count"});
  expect_error([&] { stored<int64_t>(nonzero(x), {4}); }, ErrorCode::shape, {"room for 4"});
}

}  // namespace
}  // namespace lanefold::test
