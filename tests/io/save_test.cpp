#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfloat>
#include <cmath>
#include <csignal>

#include "lanefold/lanefold.hpp"
#include "loading.hpp"

namespace lanefold::test {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Values = std::vector<double>;

class Saving : public WithFiles {
 protected:
  void expect_round_trip(const std::string& file, const AnyExpr& values) {
    SCOPED_TRACE(file + " " + std::string(name(values.dtype())) + to_string(values.shape()));
    io::save(path(file), values);
    const AnyArray back = io::load(path(file));
    EXPECT_EQ(name(back.dtype()), name(values.dtype()));
    EXPECT_TRUE(compare(values, back).ok());
  }

  /// The bytes of the picture of one row, which every device must agree on.
  Values drawn(const Values& row, const io::SaveOptions& options = {}) {
    std::vector<Values> pictures;
    for (const Device& device : devices()) {
      io::save(path("a.png"), copy_to(device, view(row).reshape({1, -1})), options);
      const std::vector<Number> pixels = elements(io::load(path("a.png")));
      pictures.emplace_back(pixels.begin(), pixels.end());
      EXPECT_EQ(pictures.back(), pictures.front()) << device.name();
    }
    return pictures.front();
  }

  void expect_refused(const std::string& file, const AnyExpr& values, const std::string& cause,
                      const io::SaveOptions& options = {}) {
    try {
      io::save(path(file), values, options);
      ADD_FAILURE() << file << " was written; expected: " << cause;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::io);
      EXPECT_THAT(error.what(), AllOf(StartsWith(path(file) + ": "), HasSubstr(cause)));
    }
  }

  [[nodiscard]] std::ptrdiff_t file_count() const {
    return std::distance(fs::directory_iterator(path("")), {});
  }
};

AnyExpr pattern(const Shape& shape, DType type) {
  return cast(sin(iota<double>(shape)) * 1e4 + 1e4, type);
}

AnyExpr pixels(const Shape& shape, DType type) { return cast(pattern(shape, DType::int32), type); }

TEST_F(Saving, NpyKeepsEveryTypeAndShape) {
  for (const DType type : all_dtypes) {
    if (!detail::is_float8(type)) expect_round_trip("a.npy", pattern({3, 5}, type));
  }
  // NumPy has no code for these, so the file states only their size.
  const AnyExpr bytes = cast(iota<float>({3, 5}), DType::float8_e4m3fn);
  io::save(path("b.npy"), bytes);
  EXPECT_TRUE(compare(bytes, io::Reader::open(path("b.npy"), bytes.dtype()).read()).ok());
  for (const Shape& shape : {Shape(), Shape(0, 2), Shape(7)}) {
    expect_round_trip("Größe 1.NPY", pattern(shape, DType::float32));
  }
  expect_round_trip("a.npy", eval(pattern({3, 5}, DType::int16)).transpose());
}

TEST_F(Saving, NpyIsAsNumPyWritesIt) {
  io::save(path("a.npy"), iota<std::int16_t>({2}));
  EXPECT_EQ(contents(path("a.npy")), npy("'<i2'", "(2,)", bytes_of<std::int16_t>({0, 1})));
}

TEST_F(Saving, WavKeepsItsSamplesAndRate) {
  for (const DType type :
       {DType::uint8, DType::int16, DType::int32, DType::float32, DType::float64}) {
    for (const Shape& shape : {Shape(7), Shape(5, 3)})
      expect_round_trip("a.wav", pixels(shape, type));
  }
  io::save(path("a.wav"), iota<float>({4}), {.sample_rate = 8000});
  EXPECT_EQ(io::sample_rate(path("a.wav")), 8000);
}

TEST_F(Saving, ImagesKeepTheirValues) {
  for (const DType type : {DType::uint8, DType::uint16}) {
    for (const Shape& shape : {Shape(3, 5), Shape(3, 5, 2), Shape(3, 5, 3), Shape(3, 5, 4)}) {
      expect_round_trip("a.png", pixels(shape, type));
      expect_round_trip("a.png", cast(full(shape, 0), type));
    }
    expect_round_trip("a.pgm", pixels({3, 5}, type));
    expect_round_trip("a.ppm", pixels({3, 5, 3}, type));
  }
  expect_round_trip("a.bmp", pixels({3, 5, 3}, DType::uint8));
  expect_round_trip("a.bmp", pixels({3, 5, 4}, DType::uint8));
}

TEST_F(Saving, AGreyBmpHasAPaletteOfGreys) {
  io::save(path("a.bmp"), pixels({3, 5}, DType::uint8));
  const AnyArray back = io::load(path("a.bmp"));
  for (const int channel : {0, 1, 2}) {
    EXPECT_TRUE(compare(pixels({3, 5}, DType::uint8), back.select(2, channel)).ok());
  }
}

TEST_F(Saving, AFieldSpansItsFiniteRange) {
  EXPECT_EQ(drawn({-1, 0, 4, NAN, INFINITY, -INFINITY}), (Values{0, 51, 255, 0, 255, 0}));
  EXPECT_EQ(drawn({-DBL_MAX, 0, DBL_MAX}), (Values{0, 128, 255}));
  EXPECT_EQ(drawn({7, 7, NAN, INFINITY}), (Values{128, 128, 0, 255}));
  EXPECT_EQ(drawn({NAN, NAN}), (Values{0, 0}));
}

TEST_F(Saving, AGivenRangeClipsAndMayRunBackwards) {
  EXPECT_EQ(drawn({-1, 2, 11}, {.range = {{0, 10}}}), (Values{0, 51, 255}));
  EXPECT_EQ(drawn({-1, 2, 11}, {.range = {{10, 0}}}), (Values{255, 204, 0}));
}

TEST_F(Saving, ColourMapsMarkNaN) {
  EXPECT_EQ(drawn({0, 1, 2, 3, NAN}, {.colormap = io::Colormap::heat}),
            (Values{0, 0, 0, 255, 0, 0, 255, 255, 0, 255, 255, 255, 255, 0, 255}));
  EXPECT_EQ(drawn({-1, 0, 1, NAN}, {.colormap = io::Colormap::diverging}),
            (Values{0, 0, 255, 255, 255, 255, 255, 0, 0, 255, 0, 255}));
}

TEST_F(Saving, TrueIsWhite) {
  io::save(path("a.pgm"), full({1, 2}, true));
  EXPECT_EQ(contents(path("a.pgm")), "P5\n2 1\n255\n\xff\xff");
}

TEST_F(Saving, RefusesWhatTheFormatCannotHold) {
  const auto expect_foreseen = [&](const std::string& file, const AnyExpr& values,
                                   const std::string& cause, const io::SaveOptions& options = {}) {
    expect_refused(file, values, cause, options);
    EXPECT_THAT([&] { io::check_save(path(file), values, options); },
                testing::ThrowsMessage<Error>(HasSubstr(cause)));
  };
  const AnyExpr field = iota<float>({2, 2});
  expect_foreseen("a.jpg", field, "the formats written are .npy");
  expect_foreseen("absent/a.npy", field, "No such file");
  expect_foreseen("a.png", iota<float>({4}), "(4,)");
  expect_foreseen("a.png", iota<float>({0, 4}), "not empty");
  expect_foreseen("a.png", iota<float>({1 << 15, (1 << 15) + 1}), "2^30 pixels");
  expect_foreseen("a.png", cast(field, DType::complex64), "complex");
  expect_foreseen("a.png", field, "finite", {.range = {{0, NAN}}});
  expect_foreseen("a.png", iota<float>({2, 2, 3}), "one channel", {.colormap = io::Colormap::heat});
  expect_foreseen("a.pgm", field, "has 3", {.colormap = io::Colormap::heat});
  expect_foreseen("a.bmp", cast(field, DType::uint16), "16 bits");
  expect_foreseen("a.wav", cast(field, DType::int64), "not int64");
  expect_foreseen("a.wav", iota<float>({2, 5000}), "(2, 5000)");
  EXPECT_EQ(file_count(), 0);
}

TEST_F(Saving, AFailedWriteLeavesTheOldFile) {
  const AnyArray large = eval(pixels({300, 300}, DType::uint8));
  const std::vector<std::string> names{"a.npy", "a.wav", "a.png", "a.bmp", "a.pgm"};
  for (const std::string& file : names) std::ignore = write(file, "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{1000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  for (const std::string& file : names) expect_refused(file, large, "too large");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  for (const std::string& file : names) EXPECT_EQ(contents(path(file)), "old");
  EXPECT_EQ(file_count(), std::ssize(names));
}

TEST_F(Saving, ASignalDuringAWriteLeavesNothing) {
  const AnyArray large = eval(pixels({300, 300}, DType::uint8));
  std::ignore = write("old.npy", "old");
  for (const char* file : {"old.npy", "new.wav", "new.png"}) {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(SIGXFSZ, [](int) { kill(getpid(), SIGKILL); });
      const rlimit small{1000, 1000};
      setrlimit(RLIMIT_FSIZE, &small);
      io::save(path(file), large);
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WTERMSIG(status), SIGKILL);
  }
  EXPECT_EQ(file_count(), 1);
  EXPECT_EQ(contents(path("old.npy")), "old");
}

TEST_F(Saving, ReplacesItsOwnInputThroughALinkAndKeepsPermissions) {
  io::save(path("a.npy"), iota<int>({3}));
  fs::permissions(path("a.npy"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("a.npy", path("link.npy"));
  io::save(path("link.npy"), io::load(path("a.npy")) + 1);
  EXPECT_TRUE(compare(iota<int>({3}) + 1, io::load(path("a.npy"))).ok());
  EXPECT_EQ(fs::status(path("a.npy")).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Saving, AFailedLastCheckLeavesTheOldFile) {
  const std::string file = write("a.wav", "old");
  const io::SaveOptions options{.before_commit = [] { throw Error(ErrorCode::io, "it shrank"); }};
  EXPECT_THAT([&] { io::save(file, iota<std::int16_t>({4}), options); },
              testing::ThrowsMessage<Error>(testing::StrEq("it shrank")));
  EXPECT_EQ(contents(file), "old");
}

}  // namespace
}  // namespace lanefold::test
