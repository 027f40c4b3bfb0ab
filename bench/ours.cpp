#include "ours.hpp"

#include <cmath>
#include <memory>
#include <stdexcept>

#include "data.hpp"
#include "lanefold/lanefold.hpp"
#include "reference.hpp"

namespace lanefold::bench {
namespace {

namespace lf = lanefold;

template <class Memory>
AnyArray borrow(const Task& task, Memory* data, const Device& device) {
  const DType type =
      with_type(task.work.sample, [](auto zero) { return dtype_of<decltype(zero)>; });
  return AnyArray::borrow(data, type, {task.n}, {}, device);
}

std::vector<AnyExpr> expressions(Work id, const AnyArray& x, const AnyArray& y) {
  switch (id) {
    case Work::sum: return {lf::sum(x)};
    case Work::dot:
    case Work::dot_i16: return {lf::dot(x, y)};
    case Work::argmax: return {lf::argmax(x)};
    case Work::l2diff: return {lf::norm_diff_l2(x, y)};
    case Work::errors4:
      return {lf::max_error(x, y), lf::mean_error(x, y), lf::norm_diff_l2(x, y),
              lf::max_relative_error(x, y)};
    case Work::stats4: return {lf::min(x), lf::max(x), lf::mean(x), lf::stddev(x)};
    case Work::maxerr_u8: return {lf::max_error(x, y)};
    case Work::crossings: return {lf::zero_crossings(x)};
    case Work::copy: return {x};
    case Work::axpy: return {2.5F * x + y};
    case Work::chain: return {lf::exp(-x * x) * lf::sin(y) + 0.5F};
    case Work::scan_i32: return {lf::inclusive_scan<std::int32_t>(x)};
    case Work::scan_f32: return {lf::inclusive_scan<float>(x)};
    default: throw std::logic_error("a report or a selection is no expression");
  }
}

Values host_results(Work id, const Stream& stream, const AnyArray& x, const AnyArray& y) {
  if (id == Work::describe) {
    const Description report = lf::describe(stream, x);
    return {report.min(), report.max(), report.mean(), report.stddev()};
  }
  if (id == Work::compare) {
    const Comparison report = lf::compare(stream, x, y);
    return {report.max_error(), report.mean_error(), report.rmse() * std::sqrt(report.count()),
            report.max_relative_error()};
  }
  return {lf::read(stream, Scalar<float>(expressions(id, x, y).front()))};
}

Contender running(const std::vector<Assignment>& assignments, const Stream& stream) {
  return {"lanefold", Role::lanefold, [plan = compile(assignments), stream] { plan.run(stream); }};
}

Contender keep_positive(const AnyArray& x, const AnyArray& out, const Stream& stream) {
  const Array<std::int64_t> count(stream.device(), {});
  Contender ours = running({into(out, count, lf::copy_if(x, x > 0))}, stream);
  ours.kept = [count] { return count.item(); };
  return ours;
}

AnyArray random_array(Sample sample, Input input, std::int64_t n, const Device& device) {
  const AnyArray host = with_type(sample, [&](auto zero) -> AnyArray {
    Array<decltype(zero)> values(Device(), {n});
    auto* data = values.data();
    for (std::int64_t i = 0; i < n; ++i) data[i] = element<decltype(zero)>(input, i);
    return values;
  });
  return device == host.device() ? host : copy_to(device, host);
}

}  // namespace

Contender read_each_time(const Task& task, const Stream& stream) {
  const AnyArray x = borrow(task, task.x, stream.device());
  const AnyArray y = borrow(task, task.y, stream.device());
  const auto last = std::make_shared<Values>();
  return {"lanefold", Role::lanefold, [=] { *last = host_results(task.work.id, stream, x, y); },
          [=] { return *last; }};
}

Contender planned(const Task& task, const Stream& stream) {
  const Work id = task.work.id;
  if (id == Work::describe || id == Work::compare) return read_each_time(task, stream);

  const Device device = stream.device();
  const AnyArray x = borrow(task, task.x, device);
  const AnyArray out = borrow(task, task.out, device);
  if (id == Work::copy_if) return keep_positive(x, out, stream);

  std::vector<AnyArray> targets;
  std::vector<Assignment> assignments;
  for (const AnyExpr& result : expressions(id, x, borrow(task, task.y, device))) {
    targets.push_back(task.work.stores ? out : AnyArray(device, result.dtype(), {}));
    assignments.emplace_back(targets.back(), result);
  }
  Contender ours = running(assignments, stream);
  if (task.work.stores) return ours;
  ours.results = [targets] {
    Values values;
    for (const AnyArray& target : targets) values.push_back(target.item());
    return values;
  };
  return ours;
}

Arrays::Arrays(const Workload& work, std::int64_t n, const Device& device)
    : work_(work),
      x_(random_array(work.sample, Input::x, n, device)),
      y_(random_array(work.sample, Input::y, n, device)),
      out_(device, {n}) {
  // A task hands out bare pointers, which nothing orders after the copies.
  default_stream(device).synchronize();
}

Task Arrays::task() const { return {work_, x_.size(), x_.data(), y_.data(), out_.data()}; }

Arrays Arrays::reused_for(const Workload& work) const {
  Arrays same = *this;
  same.work_ = work;
  return same;
}

void Arrays::clear() const {
  lf::run(into(out_, lf::full(out_.shape(), NAN)));
  default_stream(out_.device()).synchronize();
}

Values Arrays::stored() const {
  const std::int64_t length = stored_length(work_, out_.size());
  const Probes probes(length);
  const AnyArray out = borrow(task(), out_.data(), out_.device());
  const Array<double> values =
      lf::read(lf::cast<double>(out.slice(0, probes.first, length, probes.step)));
  return {values.begin(), values.end()};
}

}  // namespace lanefold::bench
