#include "lanefold/verbs.hpp"

#include <algorithm>
#include <cstring>

#include "ir/convert.hpp"
#include "ir/fail.hpp"
#include "ir/interrupt.hpp"
#include "ir/views.hpp"
#include "runtime/access.hpp"
#include "runtime/executable.hpp"
#include "runtime/readback.hpp"
#include "runtime/requests.hpp"
#include "runtime/selection_room.hpp"
#include "stats/scans.hpp"

namespace lanefold {
namespace detail {
namespace {

/// The calling thread's request under construction.
struct Call {
  static Call& begin() {
    Call& call = per_call<Call>();
    call.request.clear();
    call.constants.clear();
    return call;
  }

  /// The node of `expr`, with a plain number given its own type.
  const Node& value(const AnyExpr& expr) {
    const Ref& node = Access::node(expr);
    return node->weak ? *constants.emplace_back(strong(node)) : *node;
  }

  void add(std::string_view caller, const AnyExpr& expr, const ArrayNode& target) {
    request.add(caller, value(expr), {target.type, &target.layout, &target}, target.data);
  }

  /// For a new array of the shape of `expr`, which can take any other shape.
  /// `alive` gets the nodes that the request then refers to.
  void add_new(std::string_view caller, const AnyExpr& expr, const AnyArray& target,
               std::vector<Ref>& alive) {
    const Ref before = before_reshape(Access::node(expr));
    if (!before) return add(caller, expr, Access::array(target));
    const Ref reshaped = Access::node(target.reshape(before->shape));
    alive.insert(alive.end(), {before, reshaped});
    add(caller, AnyExpr(before), as_array(*reshaped));
  }

  RequestBuilder request;
  std::vector<Ref> constants;
};

void execute(const Request& request, StreamState& stream) {
  Executable::find(request, stream.backend)->run(request, stream);
}

/// Keeps the device of the first expression that has one, and throws if another differs.
void note_place(std::string_view caller, Place*& place, const AnyExpr& expr) {
  Place* own = Access::node(expr)->place;
  if (place == nullptr) place = own;
  if (own != nullptr && own != place) {
    fail(ErrorCode::device_mismatch, caller, ": results are on ", place->name, " and ", own->name,
         "; ask for them apart");
  }
}

bool is_selection(const AnyExpr& expr) { return Access::node(expr)->prim == Prim::select; }

/// With `rows`, it has room for only that many of the first axis.
AnyArray new_array_for(const StreamState& stream, const AnyExpr& expr,
                       std::optional<std::int64_t> rows = {}) {
  Shape shape = expr.shape();
  if (rows) shape[0] = *rows;
  return inheriting(AnyArray(AnyExpr(stream.new_array(expr.dtype(), shape))), expr);
}

/// Copies a contiguous array to another of its size, which it does not overlap.
void transfer(StreamState& stream, const AnyArray& target, const AnyArray& source) {
  const std::array<std::pair<Buffer*, bool>, 2> uses{
      {{Access::array(source).buffer, false}, {Access::array(target).buffer, true}}};
  for (const auto& [buffer, writes] : uses) {
    if (buffer != nullptr) buffer->begin_use(stream.timeline, writes);
  }
  stream.queue().copy(target.data(), source.data(), array_bytes(target.dtype(), target.shape()));

  std::shared_ptr<Fence> end;
  for (const auto& [buffer, writes] : uses) {
    if (buffer != nullptr) buffer->end_use(*stream.timeline, writes, end);
  }
}

/// The first `length` rows of a new array, which hold at most half as much again as their own size.
AnyArray first_rows(StreamState& stream, const AnyArray& whole, std::int64_t length) {
  AnyArray rows = whole.slice(0, 0, length);
  const std::size_t bytes = array_bytes(rows.dtype(), rows.shape());
  if (array_bytes(whole.dtype(), whole.shape()) <= bytes + bytes / 2 + scratch_alignment)
    return rows;
  try {
    AnyArray fitted = new_array_for(stream, rows);
    transfer(stream, fitted, rows);
    return fitted;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return rows;  // a result that is too roomy is better than none
  }
}

/// Makes `room`, which has the rows of a selection that fit, into all `length` of them.
void fit_to_selection(StreamState& stream, const AnyExpr& selection, AnyArray& room,
                      std::int64_t length) {
  if (length <= room.shape()[0]) {
    room = first_rows(stream, room, length);
    return;
  }
  room = new_array_for(stream, selection, 0);  // so that both sizes are never held at once
  room = new_array_for(stream, selection, length);
  Call& call = Call::begin();
  call.add("eval", selection, Access::array(room));
  execute(call.request, stream);
  stream.queue().synchronize();  // `eval` promises that a selection has read its operands
}

/// `read`, for results among which is a selection: only `eval` finds out how long that is.
void read_by_eval(const Stream* stream, std::span<Reading> results) {
  std::vector<AnyExpr> exprs;
  for (const Reading& result : results) exprs.push_back(*result.expr);
  const std::vector<AnyArray> arrays = eval(stream, exprs);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const AnyArray& array = arrays[i];
    if (results[i].value != nullptr) {
      copy(stream, AnyArray::borrow(results[i].value, array.dtype(), {}), array);
    } else {
      results[i].array = array.device() == Device() ? array : copy_to(Device(), array);
    }
  }
}

/// Whether they are one expression, or two views of the same elements.
bool is_same_mask(const Node& a, const Node& b) {
  return &a == &b ||
         (a.prim == Prim::array && b.prim == Prim::array && is_same_view(as_array(a), as_array(b)));
}

/// Whether both name one count, which is the same for both: they select as many things by one mask.
bool share_a_count(const Assignment& a, const Assignment& b) {
  const auto& first = Access::count(a);
  const auto& second = Access::count(b);
  return first && second && first->target.data() == second->target.data() &&
         first->target.dtype() == second->target.dtype() &&
         is_same_mask(*Access::node(first->mask), *Access::node(second->mask)) &&
         Access::value(a).shape()[0] == Access::value(b).shape()[0];
}

}  // namespace

const Request& request_for(std::string_view caller, std::span<const Assignment> assignments) {
  Call& call = Call::begin();
  for (const Assignment& each : assignments) {
    call.add(caller, Access::value(each), Access::array(Access::destination(each)));
    const auto& count = Access::count(each);
    const auto is_shared = [&each](const Assignment& other) { return share_a_count(each, other); };
    if (count && std::none_of(assignments.data(), &each, is_shared))
      call.add(caller, count->value, Access::array(count->target));
  }
  call.request.find_hazards(caller);
  return call.request;
}

void run(const Stream* stream, std::span<const Assignment> assignments) {
  const Request& request = request_for("run", assignments);
  execute(request, choose_stream("run", stream, request.place));
}

std::vector<AnyArray> eval(const Stream* stream, std::span<const AnyExpr> results) {
  Place* place = nullptr;
  for (const AnyExpr& result : results) note_place("eval", place, result);
  StreamState& chosen = choose_stream("eval", stream, place);
  std::vector<AnyArray> arrays;
  arrays.reserve(results.size());
  for (const AnyExpr& result : results) {
    arrays.push_back(
        is_selection(result)
            ? new_array_for(chosen, result, rows_to_reserve(stream, chosen.backend, result))
            : new_array_for(chosen, result));
  }
  std::vector<Ref> alive;
  Call& call = Call::begin();
  for (std::size_t i = 0; i < results.size(); ++i)
    call.add_new("eval", results[i], arrays[i], alive);
  std::vector<AnyExpr> lengths;
  std::vector<AnyArray> counts;
  for (const AnyExpr& result : results) {
    if (!is_selection(result)) continue;
    const AnyExpr& length = lengths.emplace_back(selected_length(Access::node(result)));
    call.add("eval", length, Access::array(counts.emplace_back(new_array_for(chosen, length))));
  }
  execute(call.request, chosen);
  for (std::size_t i = results.size(); !counts.empty() && i-- > 0;) {
    if (!is_selection(results[i])) continue;
    fit_to_selection(chosen, results[i], arrays[i], counts.back().item().as<std::int64_t>());
    counts.pop_back();
  }
  return arrays;
}

void read(const Stream* stream, std::span<Reading> results) {
  static constexpr Layout no_axes;
  Place* place = nullptr;
  for (const Reading& result : results) {
    if (is_selection(*result.expr)) return read_by_eval(stream, results);
    note_place("read", place, *result.expr);
  }
  StreamState& chosen = choose_stream("read", stream, place);
  const bool on_host = chosen.backend.is_host();

  std::optional<ScalarReadback> readback;
  if (!on_host) readback.emplace(chosen, results.size());
  std::vector<Ref> alive;
  Call& call = Call::begin();
  for (std::size_t i = 0; i < results.size(); ++i) {
    Reading& result = results[i];
    const AnyExpr& expr = *result.expr;
    if (result.value != nullptr || (!on_host && expr.rank() == 0)) {
      call.request.add("read", call.value(expr), {expr.dtype(), &no_axes, nullptr},
                       readback ? readback->target(i) : result.value);
    } else {
      call.add_new("read", expr, result.array.emplace(new_array_for(chosen, expr)), alive);
    }
  }
  execute(call.request, chosen);
  if (!readback) return;

  readback->wait();
  for (std::size_t i = 0; i < results.size(); ++i) {
    Reading& result = results[i];
    const AnyExpr& expr = *result.expr;
    const std::optional<AnyArray> on_device = result.array;
    if (result.value == nullptr)
      result.array = inheriting(AnyArray(Device(), expr.dtype(), expr.shape()), expr);
    if (on_device) {
      transfer(chosen, *result.array, *on_device);
    } else {
      std::memcpy(result.array ? result.array->data() : result.value, readback->arrived(i),
                  itemsize(expr.dtype()));
    }
  }
}

std::vector<AnyArray> read(const Stream* stream, std::span<const AnyExpr> results) {
  std::vector<Reading> readings;
  readings.reserve(results.size());
  for (const AnyExpr& result : results) readings.push_back({&result});
  read(stream, readings);
  std::vector<AnyArray> arrays;
  arrays.reserve(results.size());
  for (const Reading& reading : readings) arrays.push_back(*reading.array);
  return arrays;
}

void copy(const Stream* stream, const AnyArray& target, const AnyExpr& source) {
  if (target.shape() != source.shape()) {
    fail(ErrorCode::shape, "copy: the target has shape ", target.shape(), " and the source ",
         source.shape());
  }
  if (target.dtype() != source.dtype()) {
    fail(ErrorCode::type, "copy: the target is ", target.dtype(), " and the source ",
         source.dtype());
  }
  if (!target.is_writable()) fail(ErrorCode::invalid_argument, "copy: the target is read-only");
  // Work on either side goes to the named stream if that is there.
  const auto stream_on = [stream](const Device& device) {
    return stream != nullptr && stream->device() == device ? stream : nullptr;
  };
  const Device to = target.device();
  const Device from = Access::node(source)->place != nullptr ? source.device() : to;
  if (stream != nullptr && (to != Device() || from != Device()) && stream->device() != to &&
      stream->device() != from) {
    fail(ErrorCode::device_mismatch, "copy: the stream is on ", stream->device().name(),
         ", and the copy is from ", from.name(), " to ", to.name());
  }
  if (from == to) return run(stream_on(to), std::array{Assignment(target, source)});

  if (from != Device() && to != Device() &&
      !Access::backend(from).can_copy_with(Access::backend(to))) {
    const AnyArray on_host(Device(), target.dtype(), target.shape());
    copy(stream_on(from), on_host, source);
    return copy(stream_on(to), target, on_host);
  }

  const Device mover =
      to == Device() || (from != Device() && stream_on(from) != nullptr) ? from : to;
  const bool is_dense = is_array(source) && AnyArray(source).is_contiguous();
  const AnyArray dense = is_dense ? AnyArray(source) : eval(stream_on(from), {&source, 1}).front();
  const AnyArray arrival =
      target.is_contiguous()
          ? target
          : new_array_for(choose_stream("copy", stream_on(to), &Access::backend(to)), target);
  StreamState& moving = choose_stream("copy", stream_on(mover), &Access::backend(mover));
  try {
    transfer(moving, arrival, dense);
    if (!target.is_contiguous()) run(stream_on(to), std::array{Assignment(target, arrival)});
  } catch (...) {
    // The copy may be under way, and the caller about to free what it borrows.
    if (!moving.queue().is_capturing()) moving.queue().synchronize();
    throw;
  }
  // A copy to the host has waited, unless its target is pinned.
  if (to == Device() && Access::array(arrival).buffer == nullptr) moving.raise_fault();
}

}  // namespace detail

std::string explain(std::span<const Assignment> assignments) {
  return explain(detail::request_for("explain", assignments));
}

std::string explain(std::span<const AnyExpr> results) {
  std::vector<detail::Layout> layouts;
  layouts.reserve(results.size());
  std::vector<detail::Ref> alive;
  detail::Call& call = detail::Call::begin();
  for (const AnyExpr& given : results) {
    const detail::Ref before = detail::before_reshape(detail::Access::node(given));
    const AnyExpr result = before ? AnyExpr(alive.emplace_back(before)) : given;
    const detail::Layout& layout = layouts.emplace_back(detail::Layout::row_major(result.shape()));
    call.request.add("explain", call.value(result), {result.dtype(), &layout, nullptr}, nullptr);
  }
  return explain(call.request);
}

}  // namespace lanefold
