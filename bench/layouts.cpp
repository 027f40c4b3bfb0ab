#include "layouts.hpp"

#include <cmath>
#include <functional>
#include <numeric>

#include "data.hpp"
#include "lanefold/lanefold.hpp"

namespace lanefold::bench {
namespace {

namespace lf = lanefold;

std::int64_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t result_count(const Layout& layout) {
  if (layout.id != Work::sum) return size_of(layout.box);
  return layout.axis ? layout.box[1 - *layout.axis] : 1;
}

/// The flat indices of the results that are checked.
std::vector<std::int64_t> probes(const Layout& layout) {
  const std::int64_t count = result_count(layout);
  if (count == 1) return {0};
  return {0, count / 3, count - 1};
}

/// Where in the grid the box has its `flat`th element.
std::int64_t offset_of(const Layout& layout, std::int64_t flat) {
  std::int64_t offset = 0;
  std::int64_t stride = 1;
  for (int axis = layout.box.rank() - 1; axis >= 0; --axis) {
    offset += (flat % layout.box[axis] + layout.margin) * stride;
    flat /= layout.box[axis];
    stride *= layout.grid[axis];
  }
  return offset;
}

double total(std::int64_t first, std::int64_t count, std::int64_t step) {
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) sum += element<float>(Input::x, first + i * step);
  return sum;
}

double expected(const Layout& layout, std::int64_t probe) {
  const std::int64_t row = layout.box[layout.box.rank() - 1];
  if (layout.id == Work::axpy) {
    const std::int64_t at = offset_of(layout, probe);
    return 2.5F * element<float>(Input::x, at) + element<float>(Input::y, at);
  }
  if (layout.id == Work::scan_f32) {
    return layout.axis == 0 ? total(probe % row, probe / row + 1, row)
                            : total(probe - probe % row, probe % row + 1, 1);
  }
  if (layout.axis)
    return layout.axis == 0 ? total(probe, layout.box[0], row) : total(probe * row, row, 1);
  double sum = 0;
  for (std::int64_t first = 0; first < size_of(layout.box); first += row)
    sum += total(offset_of(layout, first), row, 1);
  return sum;
}

AnyArray box_in(const Layout& layout, AnyArray grid) {
  for (int axis = 0; axis < layout.box.rank(); ++axis)
    grid = grid.slice(axis, layout.margin, layout.margin + layout.box[axis]);
  return grid;
}

}  // namespace

Task Layout::task(const Task& whole) const {
  Task task = whole;
  task.layout = name;
  task.n = size_of(box);
  if (id == Work::sum) task.result_bytes = result_count(*this) * task.work.element_bytes();
  return task;
}

Contender Layout::planned(const Task& whole, const Stream& stream) const {
  const auto view = [&stream](auto* data, const Shape& shape) {
    return AnyArray::borrow(data, DType::float32, shape, {}, stream.device());
  };
  const AnyArray x = box_in(*this, view(whole.x, grid));
  const AnyExpr value = id == Work::axpy       ? 2.5F * x + box_in(*this, view(whole.y, grid))
                        : id == Work::scan_f32 ? lf::inclusive_scan(x, lf::axis(axis.value_or(0)))
                        : axis                 ? lf::sum(x, lf::axis(*axis))
                                               : lf::sum(x);
  const AnyArray out =
      id == Work::sum ? view(whole.out, value.shape()) : box_in(*this, view(whole.out, grid));
  std::vector<AnyArray> checked;
  for (const std::int64_t probe : probes(*this))
    checked.push_back(view(whole.out + (id == Work::sum ? probe : offset_of(*this, probe)), {}));
  const auto results = [checked] {
    Values values;
    for (const AnyArray& one : checked) values.push_back(one.item());
    return values;
  };
  return {"lanefold", Role::lanefold,
          [plan = compile(into(out, value)), stream] { plan.run(stream); }, results};
}

std::string Layout::check(const Values& got) const {
  const std::vector<std::int64_t> places = probes(*this);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double want = expected(*this, places[i]);
    if (std::abs(got.at(i) - want) <= 1e-6 * std::max(std::abs(want), 1.0)) continue;
    return "result " + std::to_string(places[i]) + " is " + std::to_string(got[i]) + ", not " +
           std::to_string(want);
  }
  return "";
}

std::vector<Layout> layouts() {
  const Shape plane(16384, 16384);
  const Shape cube(512, 512, 1024);
  const auto along = [](std::string_view name, Work id, std::int64_t row, int axis) {
    const Shape shape(layout_elements / row, row);
    return Layout{name, id, shape, shape, 0, axis};
  };
  std::vector<Layout> all;
  for (const Work id : {Work::sum, Work::axpy}) {
    all.insert(all.end(),
               {{"pitched 2D", id, plane, Shape(16384, 16000)},
                {"pitched 3D", id, cube, Shape(512, 500, 1000)},
                {"interior 2D", id, plane, Shape(16381, 16381), 1},
                {"interior 3D", id, cube, Shape(509, 509, 1021), 1},
                {"off by one", id, Shape(layout_elements), Shape(layout_elements - 1), 1}});
  }
  for (const Work id : {Work::sum, Work::scan_f32}) {
    all.insert(all.end(),
               {along("rows of 3", id, 3, 1), along("rows of 16", id, 16, 1),
                along("rows of 100", id, 100, 1), along("rows of 1000", id, 1000, 1),
                along("rows of 16384", id, 16384, 1), along("3 rows", id, layout_elements / 3, 1),
                along("3 columns", id, 3, 0), along("16384 columns", id, 16384, 0),
                along("columns of 3", id, layout_elements / 3, 0)});
  }
  return all;
}

}  // namespace lanefold::bench
