#include "command.hpp"

namespace lanefold::test {
namespace {

std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

class Eval : public Command {
 protected:
  /// x is [3, -4, 0, 12] in float32, and grid is [[1, 2, 3], [4, 5, 6]] in uint8.
  Outcome eval(const std::string& expression, Words arguments = {}) {
    arguments.insert(arguments.begin(), "eval");
    arguments.insert(arguments.end(),
                     {"--", expression, "x=" + vector<float>("x.npy", "<f4", {3, -4, 0, 12}),
                      "grid=" + write("grid.pgm", "P2 3 2 255 1 2 3 4 5 6")});
    return run(arguments);
  }

  void expect_value(const std::string& expression, const std::string& value) {
    const Outcome outcome = eval(expression);
    EXPECT_EQ(outcome.err + outcome.out, value + "\n") << expression.substr(0, 80);
  }

  void expect_mistake(const std::string& expression, std::size_t column, const std::string& cause) {
    const Outcome outcome = eval(expression);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_THAT(outcome.err, ::testing::EndsWith("\n  " + expression + "\n  " +
                                                 std::string(column, ' ') + "^\n"));
  }
};

TEST_F(Eval, OperatorsBindAsInPython) {
  expect_value("1 + 2 * 3 - 4 / 8", "6.5");
  expect_value("10 - 3 - 2", "5");
  expect_value("-2 ** 2 == -4", "true");
  expect_value("2 ** 3 ** 2 * 2 ** -1 == 256", "true");
  expect_value("1 | 6 & 3 << 1", "7");
  expect_value("~5 + +1", "-5");
  expect_value("3 ** 39", "4052555153018976267");
  expect_value("abs(3 + 4j) + .25e+1", "7.5");
}

TEST_F(Eval, PythonThatTheLanguageLacksGetsItsSpelling) {
  expect_mistake("grid.T", 4, "write transpose(x) for x.T");
  expect_mistake("max(x.sum())", 5, "sum(x) for x.sum()");
  expect_mistake("np.sum(x)", 2, "or np.sum(x)");
  expect_mistake("grid[..., 0]", 5, "write : for each axis");
  expect_mistake("x > 0 and x < 5", 6, "write & for and");
  expect_mistake("not x", 0, "~ for not");
}

TEST_F(Eval, BincountTakesItsLengthFromTheFile) {
  expect_value("bincount(grid[1])[6]", "1");
  expect_value("bincount(grid[0])[1:] * iota(3)", "[0, 1, 2]");
  expect_mistake("bincount(grid[1])[7]", 18, "outside axis 0 of shape (7,)");
}

TEST_F(Eval, PlainIntegersKeepEveryDigit) {
  expect_value("3 ** 40", "12157665459056928801");
  expect_value("2 ** 63 - 1", "9223372036854775807");
  expect_value("-9223372036854775808", "-9223372036854775808");
  expect_value("(10 ** 30 + 1) - 10 ** 30", "1");
  expect_value("2 ** 64 + 1 > 2 ** 64", "true");
  expect_value("(2 ** 64 - 1) >> 4", "1152921504606846975");
  expect_value("(-1) ** 9007199254740993", "-1");
  expect_value("max(x / 2 ** 100) * 2 ** 100 == 12", "true");
  expect_mistake("3 ** 50", 0, "717897987691852588770249");
  expect_mistake("square(4294967296)", 0, "does not fit int64");
  expect_mistake("-9223372036854775807 - 2", 21, "does not fit int64");
}

TEST_F(Eval, RoundingAndRemaindersHaveNumPysMeanings) {
  expect_value("round(2.5)", "2");
  expect_value("round(x[0] - 0.5)", "2");
  expect_value("round_away(2.5)", "3");
  expect_value("remainder(5, 3) * 10 + remainder(-1, 3)", "22");
  expect_value("remainder(x[1], 3)", "2");
  expect_value("ieee_remainder(5.0, 3)", "-1");
}

TEST_F(Eval, FlooredDivisionBindsAsInPython) {
  expect_value("1 + -7 // 2 * 10 % 7", "3");
  expect_value("x[1] // 3", "-2");
  expect_value("6.0 % 0.1", "0.09999999999999967");
  expect_mistake("-9223372036854775808 // -1", 21, "does not fit int64");
}

TEST_F(Eval, TakesSearchesAndJoins) {
  expect_value("take(x, grid[0] - 1)", "[3, -4, 0]");
  expect_value("searchsorted(grid[1], x, side=right)", "[0, 0, 0, 3]");
  expect_value("concat([x[:1], grid[0], x[3:]])", "[3, 1, 2, 3, 12]");
  expect_mistake("concat(x, x)", 7, "expected a list");
  const Outcome outside = eval("take(x, grid[1, 0])");
  EXPECT_EQ(outside.status, 2);
  EXPECT_THAT(outside.err, HasSubstr("index 4 is outside an axis of length 4"));
}

TEST_F(Eval, FunctionsOfIntegersKeepEveryDigit) {
  expect_value("cast(4097, dtype=int16) ** 2", "16785409");
  expect_value("fmod(1700000000123456789, 10 ** 9)", "123456789");
  expect_value("fmax(floor(round(2 ** 53 + 1)), 0)", "9007199254740993");
}

TEST_F(Eval, ProductsHaveNumPysAnswerOrNone) {
  expect_value("dot(grid[0], grid[1])", "32");
  expect_value("vdot(grid, grid)", "91");
  expect_value("dot(grid, grid, axis=None)", "91");
  expect_value("max(dot(grid, grid[0], axis=1))", "32");
  expect_mistake("dot(grid, grid[0])", 0, "axis=");
  expect_mistake("dot(grid, grid)", 0, "axis=None");
  expect_mistake("dot(x, 2)", 0, "axis=");
  expect_mistake("vdot(grid[:, :1], grid[:1, :2])", 0, "(2, 1) and (1, 2)");
  expect_mistake("x[1 > 0]", 2, "whole number");
}

TEST_F(Eval, WhatCannotBeWrittenIsRefusedBeforeTheWork) {
  // The work would take hours.
  const std::string huge = write("huge.npy", npy("'<f8'", "(137438953472,)", ""));
  std::filesystem::resize_file(huge, std::filesystem::file_size(huge) + (std::int64_t{1} << 40));
  const auto refusal = [&](const std::string& output, const std::string& rate = "8000") {
    return run({"eval", "x - sum(sin(x))", "x=" + huge, "-o", path(output), "--rate", rate});
  };
  expect_error(refusal("absent/a.npy"), {"absent/a.npy", "No such file"});
  expect_error(refusal("a.jpg"), {"a.jpg", "unknown extension"});
  expect_error(refusal("a.png"), {"a.png", "(137438953472,)"});
  expect_error(refusal("a.wav", "0"), {"a.wav", "sample rate"});
  for (const char* picture : {"absent/a.png", "a.jpg", "a.pgm"})
    expect_error(run({"compare", huge, huge, "--diff", path(picture)}), {picture});
}

TEST_F(Eval, CallsOperationsAndStatisticsByName) {
  expect_value("norm_l2(x) == 13", "true");
  expect_value("argmax(where((x > 0) & (x < 5), x, -inf))", "0");
  expect_value("var(x, mask=x > 0, ddof=1)", "40.5");
  expect_value("sum(grid, dtype=int8, scale=-3)", "127");
  expect_value("sum(where(x == 3, 1e300, where(x == 12, -1e300, 1.0)), exact=true) > 0", "true");
  expect_value("zero_crossings(x, mode=negative)", "2");
  expect_value("max(saturate_cast(x * 100, dtype=uint8))", "255");
  expect_value("max(cast(x * 100, dtype=int16))", "1200");
}

TEST_F(Eval, StatisticsTakeAxes) {
  expect_value("max(sum(grid, axis=0))", "9");
  expect_value("sum(grid, axis=(0, -1))", "21");
  expect_value("max(grid - min(grid, axis=1, keepdims=true))", "2");
}

TEST_F(Eval, IndexesAsInPython) {
  expect_value("grid[1, -1]", "6");
  expect_value("sum(grid[:, 0])", "5");
  expect_value("grid[::-1, 1:][0][0]", "5");
}

TEST_F(Eval, PrintsASmallResultAndDescribesALargeOne) {
  expect_value("x / 2", "[1.5, -2, 0, 6]");
  expect_value("grid > 2", "[[false, false, true],\n [true, true, true]]");
  expect_value("iota((2, 2, 1))", "[[[0],\n  [1]],\n [[2],\n  [3]]]");
  expect_value("x[:0]", "[]");
  expect_fields(eval("grid", {"--json"}), R"({"values": [[1, 2, 3], [4, 5, 6]], "sum": 21})");
  EXPECT_THAT(eval("iota(1000)").out, ::testing::EndsWith("998, 999]\n"));
  for (const char* large : {"iota(1001)", "iota((2000, 0))"}) {
    EXPECT_THAT(eval(large).out, StartsWith("shape"));
    EXPECT_FALSE(eval(large, {"--json"}).json().contains("values"));
  }
  EXPECT_THAT(eval("x", {"-o", path("a.npy")}).out, StartsWith("shape"));
}

TEST_F(Eval, Scans) {
  expect_value("inclusive_scan(x)", "[3, -1, -1, 11]");
  expect_value("inclusive_scan(x, op=maximum, init=5)", "[5, 5, 5, 12]");
  expect_value("exclusive_scan(grid, 1, axis=0, op=mul)[1]", "[1, 2, 3]");
  expect_mistake("inclusive_scan(x, op=maxmum)", 21, "'maximum'");
  expect_mistake("inclusive_scan(init=1)", 0, "needs x");
  expect_mistake("inclusive_scan(x, 1, init=2)", 21, "init is given twice");
}

TEST_F(Eval, Selections) {
  expect_value("copy_if(x, x > 0)", "[3, 12]");
  expect_value("copy_if(grid, mask=grid[:, 0] > 1)", "[[4, 5, 6]]");
  expect_value("nonzero(x > 99)", "[]");
  expect_value("flatnonzero(grid > 4)", "[4, 5]");
  EXPECT_EQ(eval("copy_if(x, x < 1)", {"-o", path("a.npy")}).status, 0);
  EXPECT_EQ(contents(path("a.npy")), npy("'<f4'", "(2,)", bytes_of<float>({-4, 0})));
  expect_mistake("nonzero(grid)", 0, "flatnonzero");
  expect_mistake("mean(copy_if(x, x > 0))", 0, "mask=");
}

TEST_F(Eval, ReshapesAndTransposesAnyExpressionOnEveryDevice) {
  const auto expect_values = [&](const std::string& expression, const std::string& values) {
    for (const std::string& device : devices()) {
      expect_fields(eval(expression, {"--json", "--device", device}),
                    "{\"values\": " + values + "}");
    }
  };
  expect_values("transpose(grid)", "[[1, 4], [2, 5], [3, 6]]");
  expect_values("reshape(transpose(grid, axes=[1, 0]), -1)", "[1, 4, 2, 5, 3, 6]");
  expect_values("reshape(iota(4), (2, 2)) + reshape(x + 1, shape=(-1, 2))", "[[4, -2], [3, 16]]");
  expect_values("(x * 2)[::-1][:(1 + 1)]", "[24, 0]");
  expect_value("reshape(x, (1 + 1) * 2)", "[3, -4, 0, 12]");
  expect_mistake("reshape(x, (3, 2))", 0, "(4,) cannot become (3, 2)");
  expect_mistake("reshape(x)", 0, "needs shape");
  expect_mistake("transpose(grid, (0, 0))", 0, "transpose");
}

TEST_F(Eval, AHistogramPrintsBothResults) {
  expect_value("histogram(x, bins=2, range=(-4, 12))", "counts: [3, 1]\nedges: [-4, 4, 12]");
  expect_value("histogram(grid, [0, 2.5, 9], axis=1)",
               "counts:\n[[2, 1],\n [0, 3]]\nedges: [0, 2.5, 9]");
  expect_value("max(histogram(x, 2, mask=x < 9)[-1])", "3");
  for (const std::string& device : devices()) {
    const Json both = eval("histogram(x, 2)", {"--json", "--device", device}).json();
    EXPECT_EQ(both["counts"]["values"], Json({3, 1}));
    EXPECT_EQ(both["edges"]["values"], Json({-4, 4, 12}));
  }
  expect_error(eval("histogram(x)", {"-o", path("a.npy")}), {"[0] for counts"});
  expect_mistake("histogram(x) + 1", 13, "histogram(...)[0] for counts");
  expect_mistake("histogram(x, x)", 13, "list of edges");
  expect_mistake("sum(x)[0]", 7, "more indices than axes");
  expect_error(eval("histogram(x, [0, 2**53 + 1])"), {"9007199254740993"});
  expect_mistake("reshape(x, (-1, -1))", 0, "only one length");
  expect_mistake("histogram(x)[2]", 13, "2 results");
  expect_mistake("histogram(x, range=1)", 19, "two numbers");
  expect_mistake("histogram(x, bins=(1, x))", 22, "a real number");
}

TEST_F(Eval, QuantilesAndSorts) {
  expect_value("median(x)", "1.5");
  expect_value("quantile(x, [1, 0.5], method=lower)", "[12, 0]");
  expect_value("top_k(x, 2, largest=False)", "values: [-4, 0]\nindices: [1, 2]");
  expect_value("sort(x, descending=True)", "[12, 3, 0, -4]");
  expect_value("argsort(x)", "[1, 2, 0, 3]");
  expect_mistake("quantile(x, 50)", 0, "from 0 to 1, not 50");
  // Only evaluation refuses this, since an accumulator's blocks may be shorter than k.
  const Outcome outcome = eval("top_k(x, 5)");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("k is 5"));
}

TEST_F(Eval, FunctionsAreListedAndExplained) {
  EXPECT_THAT(run({"functions"}).out, ::testing::ContainsRegex("\nround +[^\n]*halves to even\n"));
  const std::string help = run({"functions", "inclusive_scan"}).out;
  EXPECT_THAT(help, StartsWith("inclusive_scan(x, init=None, *, axis=None, op=add, dtype=None)"));
  EXPECT_THAT(help, HasSubstr("add, mul, minimum or maximum"));
  expect_error(run({"functions", "sum", "sqr"}), {"'sqrt'"});
}

TEST_F(Eval, PlainNumbersKeepAnArraysTypeOnEveryDevice) {
  for (const std::string& device : devices()) {
    expect_fields(eval("x * (-1 / 2)", {"--json", "--device", device}),
                  R"({"shape": [4], "dtype": "float32", "min": -6, "max": 2})");
    expect_fields(eval("sum(grid)", {"--json", "--device", device}),
                  R"({"shape": [], "dtype": "uint64", "value": 21})");
  }
}

TEST_F(Eval, WritesArraysAndImages) {
  EXPECT_EQ(eval("abs(x)", {"-o", path("a.npy")}).status, 0);
  EXPECT_EQ(contents(path("a.npy")), npy("'<f4'", "(4,)", bytes_of<float>({3, 4, 0, 12})));
  EXPECT_EQ(eval("grid[:1] - 2.0", {"-o", path("a.pgm"), "--range", "-1,4"}).status, 0);
  EXPECT_EQ(contents(path("a.pgm")), std::string("P5\n3 1\n255\n\0\x33\x66", 14));
  EXPECT_EQ(eval("grid[:1, :2]", {"-o", path("a.ppm"), "--colormap", "heat"}).status, 0);
  EXPECT_EQ(contents(path("a.ppm")), std::string("P6\n2 1\n255\n\0\0\0\xff\xff\xff", 17));
  expect_error(eval("x", {"-o", path("a.pgm")}), {"a.pgm", "(4,)"});
  EXPECT_THAT(contents(path("a.pgm")), StartsWith("P5\n3 1"));
}

TEST_F(Eval, AWavFileKeepsTheInputsRate) {
  const std::string slow = path("slow.wav");
  const std::string usual = path("usual.wav");
  ASSERT_EQ(eval("x", {"-o", slow, "--rate", "8000"}).status, 0);
  ASSERT_EQ(eval("x", {"-o", usual}).status, 0);
  ASSERT_EQ(run({"eval", "a / 2", "a=" + slow, "-o", path("half.WAV")}).status, 0);
  EXPECT_EQ(contents(path("half.WAV")).substr(24, 4), bytes_of<int>({8000}));
  EXPECT_EQ(contents(usual).substr(24, 4), bytes_of<int>({48000}));
  expect_error(run({"eval", "a + b", "a=" + slow, "b=" + usual, "-o", path("a.wav")}), {"--rate"});
}

TEST_F(Eval, AMistakeGetsACaretAndTheNearestName) {
  expect_mistake("1 + sqr(x)", 4, "unknown function 'sqr'; the nearest is 'sqrt'");
  expect_mistake("std(x)", 0, "'stddev'");
  expect_mistake("cumsum(x)", 0, "use 'inclusive_scan'");
  expect_mistake("x[None]", 2, "reshape");
  expect_mistake("x[x > 0]", 2, "copy_if");
  expect_mistake("max(gird)", 4, "unknown name 'gird'; the nearest is 'grid'");
  expect_mistake("var(x, dof=1)", 7, "'ddof'");
  expect_mistake("cast(x, dtype=flaot32)", 14, "'float32'");
  expect_mistake("x + grid", 2, "do not broadcast");
  expect_mistake("max(x, 0, 1)", 0, "max takes 1 operand, not 2");
  expect_mistake("sin(x, ddof=1)", 0, "no options");
  expect_mistake("(x + 1", 6, "expected ')'");
  expect_mistake("", 0, "expected a number");
  expect_mistake("2x", 0, "not a number");
  expect_mistake("9223372036854775807 + 1", 20, "does not fit int64");
  expect_mistake("1 << 70", 2, "does not fit int64");
  expect_mistake("x ^ 2", 2, "write **");
  expect_mistake("0 < x < 5", 6, "do not chain");
  expect_mistake("x × 2", 2, "ASCII");
  expect_mistake("x[4]", 2, "4");
  expect_mistake("x[0.5]", 2, "whole number");
}

TEST_F(Eval, InputsAreNamedOnce) {
  expect_error(run({"eval", "x", "a.npy"}), {"NAME=FILE"});
  expect_error(run({"eval", "x", "x=a.npy", "x=b.npy"}), {"twice"});
}

TEST_F(Eval, WorksUpToItsLimitsAndRefusesMore) {
  const auto expect_refused = [&](const std::string& expression, const std::string& limit) {
    const Outcome outcome = eval(expression);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(limit));
    EXPECT_LT(outcome.err.size(), 300);
  };
  expect_value(repeated("(", 256) + "1" + repeated(")", 256), "1");
  expect_refused(repeated("(", 257) + "1" + repeated(")", 257), "256 levels");
  expect_refused(repeated("-", 60'000) + "1", "256 levels");
  expect_refused(repeated("2**", 20'000) + "1", "256 levels");
  const std::string longest = "max(x" + repeated("+x", 32'762) + ")==0.5";
  ASSERT_EQ(longest.size(), 65'535);
  expect_value(longest + " ", "false");
  expect_refused(longest + "  ", "64 KiB");
}

}  // namespace
}  // namespace lanefold::test
