#include "lanefold/accumulator.hpp"

#include "ir/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/accumulation.hpp"
#include "runtime/numbers.hpp"
#include "stats/reports.hpp"

namespace lanefold {
namespace detail {
namespace {

using State = std::shared_ptr<const Accumulation>;

void check_subject(std::string_view caller, const State& state, Subject subject) {
  detail::check_subject(caller, state ? state->subject : Subject::nothing, subject);
}

/// The blocks of `state`, then those of `later`, with the states on `place` unless that is null.
State appended(std::string_view caller, const Stream* stream, const State& state,
               Accumulation later, Place* place) {
  Accumulation all = state ? *state : Accumulation{};
  if (place != nullptr) {
    all.move_to(place);
    later.move_to(place);
  }
  all.append(caller, stream, std::move(later));
  return std::make_shared<const Accumulation>(std::move(all));
}

Place* place_of(const Stream* stream) {
  return stream != nullptr ? &Access::backend(stream->device()) : nullptr;
}

State updated(const Stream* stream, const State& state, Subject subject,
              std::span<const Ref> results, std::array<double, 2> tolerances = {}) {
  Accumulation block{subject, tolerances, {}, place_of(stream)};
  for (const Ref& result : results) {
    block.partials.emplace_back("update", result);
    if (block.place == nullptr) block.place = result->place;
    if (result->place != nullptr && result->place != block.place) {
      fail(ErrorCode::device_mismatch, "update: a block is on ", result->place->name,
           ", and the stream or another block on ", block.place->name, "; copy one first");
    }
  }
  Place* place = block.place;
  return appended("update", stream, state, std::move(block), place);
}

State merged(const Stream* stream, const State& state, const State& later) {
  if (!later) return state;
  return appended("merge", stream, state, *later,
                  stream != nullptr || !state ? place_of(stream) : state->place);
}

std::vector<Ref> nodes_of(std::span<const AnyExpr> results) {
  std::vector<Ref> nodes;
  for (const AnyExpr& result : results) nodes.push_back(Access::node(result));
  return nodes;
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
  state_ = updated(nullptr, state_, Subject::statistics, nodes_of(results));
}
void Accumulator::update(const Stream& stream, std::span<const AnyExpr> results) {
  state_ = updated(&stream, state_, Subject::statistics, nodes_of(results));
}

void Accumulator::update_description(const AnyExpr& block) {
  state_ = updated(nullptr, state_, Subject::description, description_scalars(Access::node(block)));
}
void Accumulator::update_description(const Stream& stream, const AnyExpr& block) {
  state_ = updated(&stream, state_, Subject::description, description_scalars(Access::node(block)));
}

void Accumulator::update_comparison(const AnyExpr& want, const AnyExpr& got, double atol,
                                    double rtol) {
  state_ =
      updated(nullptr, state_, Subject::comparison,
              comparison_scalars(Access::node(want), Access::node(got), atol, rtol), {atol, rtol});
}
void Accumulator::update_comparison(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                                    double atol, double rtol) {
  state_ =
      updated(&stream, state_, Subject::comparison,
              comparison_scalars(Access::node(want), Access::node(got), atol, rtol), {atol, rtol});
}

void Accumulator::merge(const Accumulator& later) {
  state_ = merged(nullptr, state_, later.state_);
}
void Accumulator::merge(const Stream& stream, const Accumulator& later) {
  state_ = merged(&stream, state_, later.state_);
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
