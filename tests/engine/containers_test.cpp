// Views of other libraries' containers.
#include <numeric>

#include "support/on_device.hpp"

#if __has_include(<eigen3/Eigen/Core>)
#include <eigen3/Eigen/Core>
#endif

namespace lanefold::test {
namespace {

using testing::ElementsAre;

template <class Container>
concept Viewable = requires(Container& values) {
  view(values);
};

template <class Container>
std::vector<int> viewed(Container& values) {
  const Array<int> copy = eval(view(values) + 0);
  return {copy.begin(), copy.end()};
}

template <class T>
concept ViewableTemporary = requires {
  view(std::declval<T>());
};

/// Some elements of an array, in any order.
struct Picked {
  struct Position {
    int& operator*() const { return memory[*index]; }
    Position& operator++() { return ++index, *this; }
    int* memory;
    const int* index;
  };
  [[nodiscard]] int* data() const { return memory; }
  [[nodiscard]] std::size_t size() const { return indices.size(); }
  [[nodiscard]] Position begin() const { return {memory, indices.data()}; }

  int* memory;
  std::vector<int> indices;
};

struct Opaque {
  [[nodiscard]] int* data() const;
  [[nodiscard]] std::size_t size() const;
};

static_assert(!Viewable<Opaque> && !Viewable<const Opaque>);
static_assert(Viewable<std::array<int, 2>> && Viewable<const std::vector<int>>);

TEST(Containers, IteratorsTellWhereTheElementsAre) {
  int memory[] = {10, 11, 12, 13, 14, 15};
  const auto picked = [&](const std::vector<int>& indices) {
    const Picked container{memory, indices};
    return viewed(container);
  };
  EXPECT_THAT(viewed(memory), ElementsAre(10, 11, 12, 13, 14, 15));
  EXPECT_THAT(picked({1, 3, 5}), ElementsAre(11, 13, 15));
  EXPECT_THAT(picked({2, 1, 0}), ElementsAre(12, 11, 10));
  EXPECT_THAT(picked({4}), ElementsAre(14));
  EXPECT_THAT(picked({}), ElementsAre());
  expect_error([&] { picked({0, 1, 4, 3}); }, ErrorCode::shape, {"not evenly spaced"});
}

TEST(Containers, EigenGivesItsOwnElements) {
#ifdef EIGEN_WORLD_VERSION
  Eigen::MatrixXi matrix(3, 3);
  std::iota(matrix.data(), matrix.data() + 9, 0);
  const Eigen::Matrix<int, 3, 3, Eigen::RowMajor> by_rows = matrix;
  const auto of = [](auto part) { return viewed(part); };
  const auto shape_of = [](auto part) { return view(part).shape(); };

  EXPECT_EQ(read(max_error(view(matrix), view(by_rows))), 0);
  EXPECT_EQ(view(matrix)(0, 2), matrix(0, 2));
  EXPECT_EQ(shape_of(matrix.leftCols(2)), Shape(3, 2));
  EXPECT_EQ(shape_of(by_rows.block(0, 0, 3, 2)), Shape(3, 2));
  EXPECT_EQ(shape_of(matrix.row(0)), Shape(3));
  EXPECT_THAT(of(matrix.row(0)), ElementsAre(0, 3, 6));
  EXPECT_THAT(of(matrix.col(1)), ElementsAre(3, 4, 5));
  EXPECT_THAT(of(matrix.diagonal()), ElementsAre(0, 4, 8));
  EXPECT_THAT(of(matrix.rightCols(2)), ElementsAre(3, 6, 4, 7, 5, 8));
  EXPECT_THAT(of(matrix.block(1, 1, 2, 2)), ElementsAre(4, 7, 5, 8));
  EXPECT_THAT(of(matrix.block(1, 0, 1, 3)), ElementsAre(1, 4, 7));
  EXPECT_THAT(of(by_rows.col(2)), ElementsAre(6, 7, 8));
  EXPECT_THAT(of(by_rows.block(0, 1, 2, 2)), ElementsAre(3, 6, 4, 7));
  EXPECT_THAT(of(Eigen::Map<Eigen::VectorXi, 0, Eigen::InnerStride<4>>(matrix.data(), 3)),
              ElementsAre(0, 4, 8));

  static_assert(!ViewableTemporary<Eigen::MatrixXi> &&
                !ViewableTemporary<Eigen::Ref<const Eigen::MatrixXi>>);
  EXPECT_EQ(read(sum(view(by_rows.block(1, 1, 2, 2)))), 4 + 7 + 5 + 8);
  run(into(view(matrix.row(1)), -view(matrix.row(1))));
  EXPECT_EQ(matrix.sum(), 36 - 2 * (1 + 4 + 7));
#else
  GTEST_SKIP() << "Eigen is not installed (libeigen3-dev)";
#endif
}

/// What `view` asks of a `std::mdspan`, which C++20 lacks.
template <class Reference>
struct Grid {
  using element_type = int;
  using data_handle_type = int*;
  using reference = Reference;
  static constexpr std::size_t rank() { return 2; }
  static constexpr bool is_always_strided() { return true; }
  [[nodiscard]] int* data_handle() const { return first; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return 2 + axis; }
  [[nodiscard]] std::size_t stride(std::size_t axis) const { return axis == 0 ? 1 : 4; }

  int* first;
};

static_assert(!Viewable<Grid<int>>, "its accessor computes the elements");

TEST(Containers, AnMdspanKeepsItsStrides) {
  std::vector<int> memory(12);
  std::iota(memory.begin(), memory.end(), 0);
  Grid<int&> grid{&memory[1]};
  EXPECT_THAT(viewed(grid), ElementsAre(1, 5, 9, 2, 6, 10));
  run(into(view(Grid<int&>{memory.data()}), -1));
  EXPECT_THAT(memory, ElementsAre(-1, -1, 2, 3, -1, -1, 6, 7, -1, -1, 10, 11));
}

}  // namespace
}  // namespace lanefold::test
