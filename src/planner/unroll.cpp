#include "planner/unroll.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "ir/fail.hpp"
#include "planner/costs.hpp"
#include "portable/host.hpp"

namespace lanefold::detail {

template <class Visit>
void AxisSlice::for_each_axis(const Shape& shape, std::int64_t position, const Visit& visit) const {
  const int missing = whole_.rank() - shape.rank();
  for (int axis = whole_.rank(); axis-- > missing;) {
    if (along_.numbers_segments(axis)) continue;
    visit(axis - missing, shape[axis - missing] > 1 ? position % whole_[axis] : 0);
    position /= whole_[axis];
  }
}

Shape AxisSlice::of(const Shape& shape) const { return at(Layout::row_major(shape), 0).shape; }

bool AxisSlice::varies(const Shape& shape) const {
  bool found = false;
  for_each_axis(shape, 0, [&](int axis, std::int64_t /*index*/) { found |= shape[axis] > 1; });
  return found;
}

std::int64_t AxisSlice::first_like(const Shape& shape, std::int64_t position) const {
  std::int64_t first = 0;
  std::int64_t step = 1;
  for_each_axis(shape, position, [&](int axis, std::int64_t index) {
    first += index * std::exchange(step, step * whole_[axis + whole_.rank() - shape.rank()]);
  });
  return first;
}

Layout AxisSlice::at(const Layout& layout, std::int64_t position) const {
  Layout rest = layout;
  for_each_axis(layout.shape, position, [&](int axis, std::int64_t index) {
    rest = along_.rest == ReductionAxes::Rest::kept ? rest.slice(axis, index, index + 1, 1)
                                                    : rest.select(axis, index);
  });
  return rest;
}

bool Unroller::gives(const Simplified& graph, const Item& result) {
  const Item& fold = graph.items[result.args[0]];
  if (std::ranges::count(described_results, result.prim) == 0) return false;
  if (fold.prim == Prim::fold_total) return itemsize(graph.items[fold.args[0]].type) <= 4;
  return is_extreme(fold.prim) || is_scaled(fold.prim) || fold.prim == Prim::fold_sum ||
         fold.prim == Prim::fold_moments || fold.prim == Prim::fold_product;
}

int Unroller::size_of_term(const Item& fold) {
  if (is_scaled(fold.prim) || fold.prim == Prim::fold_product) return 40;
  return fold.indexed || takes_mask(fold.prim) ? 6 : 2;
}

int Unroller::read(int fold, Prim result) {
  const Item own = builder_[fold];
  return builder_.expand(compute(own, terms_of(own), result), own.along.results(own.shape));
}

std::optional<int> Unroller::unscaled_sum(int fold) {
  const Item own = builder_[fold];
  if (own.prim != Prim::fold_scaled_sum || !has_no_sign(own.args[0])) return std::nullopt;
  std::vector<int> values;
  for (const auto& [x, none] : terms_of(own)) values.push_back(x);
  const auto [high, low] = compensated_sum(values);
  // The low part of an infinite sum is NaN.
  const int is_finite =
      builder_.apply(Prim::lt, DType::bool_, high, number(std::numeric_limits<double>::infinity()));
  return builder_.expand(
      builder_.apply(Prim::where, DType::float64, is_finite, apply(Prim::add, high, low), high),
      own.along.results(own.shape));
}

int Unroller::compute(const Item& own, const Terms& terms, Prim result) {
  if (is_extreme(own.prim)) return extreme(own, terms, result);
  if (own.prim == Prim::fold_total) return total(terms);
  if (own.prim == Prim::fold_moments)
    return terms.size() > 1 && terms[0][1] < 0 ? deviations_from_first(terms) : deviations(terms);
  if (is_scaled(own.prim)) return scaled(own.prim, terms, result);
  if (own.prim != Prim::fold_sum) return by_description(own.prim, terms, result);
  // As in one batch of a run, the roundings of so few additions are not made up for.
  if (result == Prim::residue) return number(0);
  std::vector<int> values;
  for (const auto& [x, none] : terms) values.push_back(x);
  return sum(values);
}

Unroller::Terms Unroller::terms_of(const Item& fold) {
  Terms terms;
  for (std::int64_t position = 0; position < fold.along.segment_length(fold.shape); ++position) {
    terms.push_back({slice(fold, fold.args[0], position),
                     fold.args[1] < 0 ? -1 : slice(fold, fold.args[1], position)});
  }
  return terms;
}

// The depth of the recursion is within a pass's budget.
int Unroller::slice(const Item& fold, int item, std::int64_t position) {
  const AxisSlice axes(fold);
  Item own = builder_[item];
  if (axes.leaves(own.shape)) return item;
  position = axes.first_like(own.shape, position);
  const std::pair domain(fold.shape, fold.along);
  const auto number =
      static_cast<std::size_t>(std::ranges::find(domains_, domain) - domains_.begin());
  if (number == domains_.size()) domains_.push_back(domain);
  if (const auto known = slices_.find({number, item, position}); known != slices_.end())
    return known->second;

  int made = -1;
  if (is_memory(own)) {
    View view = builder_.graph().views[own.immediate];
    view.layout = axes.at(view.layout, position);
    const std::int64_t start = own.prim == Prim::iota ? std::exchange(view.layout.offset, 0) : 0;
    made = builder_.load(own, view);
    if (start != 0) made = apply(Prim::add, made, builder_.literal(DType::int64, start));
  } else if (own.prim == Prim::reload) {
    const Item iota = builder_[static_cast<int>(own.immediate)];
    View view = builder_.graph().views[iota.immediate];
    view.layout = axes.at(view.layout, position);
    const std::uint64_t start = own.args[1] < 0 ? 0 : builder_[own.args[1]].immediate;
    own.args[1] = builder_.literal(DType::int64, start + std::exchange(view.layout.offset, 0));
    own.immediate = static_cast<std::uint64_t>(builder_.load(iota, view));
    own.shape = view.layout.shape;
    made = builder_.intern(own);
  } else if (own.prim == Prim::expand) {
    made = builder_.expand(slice(fold, own.args[0], position), axes.of(own.shape));
  } else if (is_stored(own)) {
    impossible("a slice of ", prim_name(own.prim));
  } else {
    for (std::size_t i = 0; i < own.arity(); ++i) own.args[i] = slice(fold, own.args[i], position);
    made = builder_.apply(own.prim, own.type, own.args[0], own.args[1], own.args[2]);
  }
  return slices_[{number, item, position}] = made;
}

int Unroller::extreme(const Item& fold, const Terms& terms, Prim result) {
  const DType type = builder_[terms[0][0]].type;
  const bool largest = fold.prim == Prim::fold_max;
  const Prim better = type == DType::bool_ ? (largest ? Prim::bitwise_or : Prim::bitwise_and)
                      : largest            ? Prim::maximum
                                           : Prim::minimum;
  int best = terms[0][0];
  int position = builder_.literal(DType::int32, 0);
  for (std::size_t k = 1; k < terms.size(); ++k) {
    const int x = terms[k][0];
    if (result == Prim::position) {
      int stays = builder_.apply(Prim::lte, DType::bool_, largest ? x : best, largest ? best : x);
      if (is_float(type))
        stays = apply(Prim::bitwise_or, stays, builder_.apply(Prim::ne, DType::bool_, best, best));
      position = builder_.apply(Prim::where, DType::int32, stays, position,
                                builder_.literal(DType::int32, k));
    }
    best = apply(better, best, x);
  }
  if (result == Prim::position) return builder_.apply(Prim::cast, DType::int64, position);
  // A key has no negative zero.
  return is_float(type) ? apply(Prim::add, best, builder_.literal(type, 0)) : best;
}

int Unroller::total(const Terms& terms) {
  const DType type = itemsize(builder_[terms[0][0]].type) <= 2 ? DType::int32 : DType::int64;
  int all = -1;
  for (const auto& [x, none] : terms) {
    const int term = builder_.apply(Prim::cast, type, x);
    all = all < 0 ? term : apply(Prim::add, all, term);
  }
  if (type != DType::int64) all = builder_.apply(Prim::cast, DType::int64, all);
  return builder_.apply(Prim::cast, wide_type, all);
}

/// A sum starts from 0, which matters only if every term is -0.
int Unroller::sum(const std::vector<int>& terms) {
  int all = has_no_sign(terms[0]) ? terms[0] : apply(Prim::add, terms[0], number(0));
  for (std::size_t k = 1; k < terms.size(); ++k) all = apply(Prim::add, all, terms[k]);
  return all;
}

/// The first sweep finds the mean. What the second finds of its rounding is taken off.
int Unroller::deviations(const Terms& terms) {
  std::vector<int> values;
  std::vector<int> kept;
  for (const auto& [x, keep] : terms) {
    values.push_back(x);
    if (keep >= 0) kept.push_back(builder_.apply(Prim::cast, DType::float64, keep));
  }
  const int count = kept.empty() ? number(static_cast<double>(terms.size()))
                                 : apply(Prim::maximum, sum(kept), number(1));
  const int share = apply(Prim::div, number(1), count);
  const int mean = apply(Prim::mul, sum(values), share);
  std::vector<int> squares;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    values[k] = apply(Prim::sub, terms[k][0], mean);
    if (!kept.empty())
      values[k] = builder_.apply(Prim::where, DType::float64, terms[k][1], values[k], number(0));
    squares.push_back(apply(Prim::mul, values[k], values[k]));
  }
  const int excess = sum(values);
  const int found =
      apply(Prim::sub, sum(squares), apply(Prim::mul, excess, apply(Prim::mul, excess, share)));
  return apply(Prim::maximum, found, number(0));
}

/// As the parts of moments.h do, whose terms have bits to spare for what cancels. The result is at
/// least the squares over the count, and so is never negative.
int Unroller::deviations_from_first(const Terms& terms) {
  int first = -1;
  int second = -1;
  for (const auto& [x, none] : std::span(terms).subspan(1)) {
    const int offset = apply(Prim::sub, x, terms[0][0]);
    const int square = apply(Prim::mul, offset, offset);
    first = first < 0 ? offset : apply(Prim::add, first, offset);
    second = second < 0 ? square : apply(Prim::add, second, square);
  }
  const int share = number(1 / static_cast<double>(terms.size()));
  return apply(Prim::sub, second, apply(Prim::mul, first, apply(Prim::mul, first, share)));
}

/// These are the steps of lf_sum_add_quickly.
std::array<int, 2> Unroller::compensated_sum(const std::vector<int>& terms) {
  int high = terms[0];
  int low = number(0);
  for (const int term : std::span(terms).subspan(1)) {
    const int next = apply(Prim::add, high, term);
    low = apply(Prim::add, low, apply(Prim::sub, term, apply(Prim::sub, next, high)));
    high = next;
  }
  return {high, low};
}

/// Plain arithmetic serves where the terms are far from the ends of the range.
int Unroller::scaled(Prim kind, const Terms& terms, Prim result) {
  const auto test = [this](Prim prim, int a, int b) {
    return builder_.apply(prim, DType::bool_, a, b);
  };
  const bool squares = kind == Prim::fold_squares || kind == Prim::fold_scaled_moments;
  std::vector<int> addends;
  int size = -1;
  int usual = -1;
  const auto require = [&](int more) {
    usual = usual < 0 ? more : apply(Prim::bitwise_and, usual, more);
  };
  for (const auto& [x, y] : terms) {
    const Other other = y < 0 ? Other::none : fold_info(kind).other;
    int term = other == Other::subtrahend ? apply(Prim::sub, x, y)
               : other == Other::factor   ? apply(Prim::mul, x, y)
                                          : x;
    const int magnitude = apply(Prim::abs, term);
    size = size < 0 ? magnitude : apply(Prim::add, size, magnitude);
    if (other == Other::factor) {
      const int smaller = apply(Prim::minimum, apply(Prim::abs, x), apply(Prim::abs, y));
      require(apply(Prim::bitwise_or, test(Prim::lte, number(0x1p-1022), magnitude),
                    test(Prim::eq, smaller, number(0))));
    }
    if (kind == Prim::fold_distances) term = magnitude;
    addends.push_back(squares ? apply(Prim::mul, term, term) : term);
  }
  const auto [high, low] = compensated_sum(addends);
  require(test(Prim::lt, size, number(squares ? LF_BAND_LIMIT : LF_ORDINARY_LIMIT)));
  if (squares) {
    require(apply(Prim::bitwise_or, test(Prim::lte, number(1 / LF_BAND_LIMIT), size),
                  test(Prim::eq, size, number(0))));
  }
  const int value = takes_mask(kind) ? deviations(terms) : apply(Prim::add, high, low);
  // Zeros are in the lowest band, so that the other part of a complex number keeps its own.
  const int unit =
      squares ? builder_.apply(Prim::where, DType::float64, test(Prim::eq, size, number(0)),
                               number(scalar::lf_band_unit(-1)), number(1))
              : number(1);
  const int plain = result == Prim::unit    ? unit
                    : result == Prim::value ? value
                                            : apply(Prim::sub, low, apply(Prim::sub, value, high));
  return builder_.apply(Prim::mostly, DType::float64, usual, plain,
                        by_description(kind, terms, result));
}

int Unroller::by_description(Prim kind, const Terms& terms, Prim result) {
  const auto name = [this](Prim prim) {
    return builder_.literal(DType::int32, static_cast<std::uint64_t>(prim));
  };
  const Other other = fold_info(kind).other;
  const int absent = other == Other::mask ? builder_.literal(DType::bool_, 1)
                                          : number(static_cast<double>(neutral(other)));
  int all = -1;
  for (const auto& [x, y] : terms) {
    const int one = builder_.apply(Prim::state_of, wide_type, x, y < 0 ? absent : y, name(kind));
    all = all < 0 ? one : apply(Prim::merge, all, one, name(kind));
  }
  return builder_.apply(Prim::finish, DType::float64, all, name(kind), name(result));
}

/// Only of floats, since integers wrap.
bool Unroller::has_no_sign(int item) const {
  const Item* own = &builder_[item];
  if (own->prim == Prim::cast) own = &builder_[own->args[0]];
  return is_float(own->type) &&
         (own->prim == Prim::abs || (own->prim == Prim::mul && own->args[0] == own->args[1]));
}

int Unroller::number(double value) {
  return builder_.literal(DType::float64, std::bit_cast<std::uint64_t>(value));
}

/// The result has the type of `a`.
int Unroller::apply(Prim prim, int a, int b, int c) {
  return builder_.apply(prim, builder_[a].type, a, b, c);
}

}  // namespace lanefold::detail
