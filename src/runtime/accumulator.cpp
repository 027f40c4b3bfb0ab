#include "lanefold/accumulator.hpp"

#include "ir/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/accumulation.hpp"
#include "runtime/numbers.hpp"
#include "runtime/repeated_update.hpp"
#include "runtime/stream_state.hpp"
#include "stats/reports.hpp"

namespace lanefold {
namespace detail {
namespace {

using State = std::shared_ptr<const Accumulation>;

void check_subject(std::string_view caller, const State& state, Subject subject) {
  detail::check_subject(caller, state ? state->subject : Subject::nothing, subject);
}

/// The blocks of `earlier`, then those of `later`, with the states on `place` unless that is null.
/// Gives the words' formulas too.
std::pair<std::shared_ptr<Accumulation>, std::vector<Ref>> appended(std::string_view caller,
                                                                    const Stream* stream,
                                                                    const Accumulator& earlier,
                                                                    Accumulation later,
                                                                    Place* place) {
  auto all = std::make_shared<Accumulation>(Accumulation::of(earlier));
  if (place != nullptr) {
    all->move_to(place);
    later.move_to(place);
  }
  return {all, all->append(caller, stream, std::move(later))};
}

Place* place_of(const Stream* stream) {
  return stream != nullptr ? &Access::backend(stream->device()) : nullptr;
}

std::vector<Ref> results_of(const Update& update) {
  std::vector<Ref> nodes;
  for (const AnyExpr& operand : update.operands) nodes.push_back(Access::node(operand));
  if (update.subject == Subject::description) return description_parts(nodes[0]);
  if (update.subject == Subject::comparison)
    return comparison_parts(nodes[0], nodes[1], update.tolerances[0], update.tolerances[1]);
  return nodes;
}

/// `state` is the accumulator's own.
void apply(const Update& update, const Accumulator& accumulator, State& state) {
  const State before = state;
  if (auto last = before ? before->last_update.take() : nullptr) {
    if (const std::shared_ptr<Accumulation> after = last->repeat(update, before)) {
      after->last_update.put(std::move(last));
      state = after;
      return;
    }
  }
  Accumulation block{update.subject, update.tolerances, {}, place_of(update.stream)};
  for (const Ref& result : results_of(update)) {
    block.partials.emplace_back("update", result);
    if (block.place == nullptr) block.place = result->place;
    if (result->place != nullptr && result->place != block.place) {
      fail(ErrorCode::device_mismatch, "update: a block is on ", result->place->name,
           ", and the stream or another block on ", block.place->name, "; copy one first");
    }
  }
  Place* place = block.place;
  const StreamState& stream = choose_stream("update", update.stream, place);
  const std::uint64_t uses = stream.timeline->faults()->uses();
  const auto [after, formulas] =
      appended("update", update.stream, accumulator, std::move(block), place);
  // An error that came later would leave a bad block in the totals for good.
  if (stream.timeline->faults()->uses() != uses) {
    stream.queue().synchronize();
    stream.raise_fault();
  }
  if (before) after->last_update.put(RepeatedUpdate::of(update, *before, *after, formulas));
  state = after;
}

State merged(const Stream* stream, const Accumulator& earlier, const State& state,
             const Accumulator& later) {
  Accumulation more = Accumulation::of(later);
  if (more.subject == Subject::nothing) return state;
  return appended("merge", stream, earlier, std::move(more),
                  stream != nullptr || !state ? place_of(stream) : state->place)
      .first;
}

std::vector<Ref> finished(std::string_view caller, const State& state, Subject subject) {
  check_subject(caller, state, subject);
  std::vector<Ref> results;
  for (const Partial& partial : state->partials) results.push_back(partial.finish());
  return results;
}

}  // namespace
}  // namespace detail

using namespace detail;

void Accumulator::update(std::span<const AnyExpr> results) {
  apply({nullptr, Subject::statistics, results}, *this, state_);
}
void Accumulator::update(const Stream& stream, std::span<const AnyExpr> results) {
  apply({&stream, Subject::statistics, results}, *this, state_);
}

void Accumulator::update_description(const AnyExpr& block) {
  apply({nullptr, Subject::description, {&block, 1}}, *this, state_);
}
void Accumulator::update_description(const Stream& stream, const AnyExpr& block) {
  apply({&stream, Subject::description, {&block, 1}}, *this, state_);
}

void Accumulator::update_comparison(const AnyExpr& want, const AnyExpr& got, double atol,
                                    double rtol) {
  apply({nullptr, Subject::comparison, std::array{want, got}, {atol, rtol}}, *this, state_);
}
void Accumulator::update_comparison(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                                    double atol, double rtol) {
  apply({&stream, Subject::comparison, std::array{want, got}, {atol, rtol}}, *this, state_);
}

void Accumulator::merge(const Accumulator& later) {
  state_ = merged(nullptr, *this, state_, later);
}
void Accumulator::merge(const Stream& stream, const Accumulator& later) {
  state_ = merged(&stream, *this, state_, later);
}

std::vector<AnyExpr> Accumulator::results() const {
  const std::vector<Ref> nodes = finished("results", state_, Subject::statistics);
  return {nodes.begin(), nodes.end()};
}

std::vector<AnyExpr> Accumulator::exactly(std::size_t count) const {
  check_subject("read", state_, Subject::statistics);
  if (state_->partials.size() != count) {
    fail(ErrorCode::invalid_argument, "read: the accumulator holds ", state_->partials.size(),
         " results, not ", count);
  }
  return results();
}

Description Accumulator::description() const {
  return ReportWriter::description(
      read_numbers(nullptr, finished("description", state_, Subject::description)));
}

Comparison Accumulator::comparison() const {
  return ReportWriter::comparison(
      read_numbers(nullptr, finished("comparison", state_, Subject::comparison)));
}

}  // namespace lanefold
