#include "lanefold/accumulator.hpp"

#include "core/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/numbers.hpp"
#include "stats/partial.hpp"
#include "stats/reports.hpp"

namespace lanefold {
namespace detail {

struct Accumulation {
  std::string_view subject;            ///< one of the three below
  std::array<double, 2> tolerances{};  ///< of a comparison
  std::vector<Partial> partials{};
  Place* place = nullptr;  ///< of the words; null while they depend on no array

  std::vector<Ref*> words() {
    std::vector<Ref*> all;
    for (Partial& partial : partials) {
      for (Ref* word : partial.words()) all.push_back(word);
    }
    return all;
  }

  void move_to(Place* other) {
    if (place != nullptr && place != other) {
      for (Ref* word : words())
        *word = Access::node(copy_to(Access::device(other), AnyExpr(*word)));
    }
    place = other;
  }

  /// Replaces each word by an array with its value.
  void settle(const Stream* stream) {
    std::vector<Ref*> pending = words();
    std::erase_if(pending, [](const Ref* word) { return (*word)->prim == Prim::array; });
    if (pending.empty()) return;
    std::vector<AnyExpr> values;
    values.reserve(pending.size());
    for (const Ref* word : pending) values.emplace_back(*word);
    const std::vector<AnyArray> arrays = eval(stream, values);
    for (std::size_t i = 0; i < pending.size(); ++i) *pending[i] = Access::node(arrays[i]);
    place = (*pending.front())->place;
  }
};

namespace {

using State = std::shared_ptr<const Accumulation>;

constexpr std::string_view statistics = "statistics";
constexpr std::string_view a_description = "a description";
constexpr std::string_view a_comparison = "a comparison";

void check_subject(std::string_view caller, const State& state, std::string_view subject) {
  if (state && state->subject == subject) return;
  fail(ErrorCode::invalid_argument, caller, ": the accumulator holds ",
       state ? state->subject : "nothing yet", ", not ", subject);
}

void check_alike(std::string_view caller, const State& state, const Accumulation& later) {
  check_subject(caller, state, later.subject);
  if (state->tolerances != later.tolerances) {
    fail(ErrorCode::invalid_argument, caller, ": atol and rtol were ", Number(state->tolerances[0]),
         " and ", Number(state->tolerances[1]), " for the earlier blocks");
  }
  if (state->partials.size() != later.partials.size()) {
    fail(ErrorCode::invalid_argument, caller, ": the accumulator holds ", state->partials.size(),
         " results, not ", later.partials.size());
  }
  for (std::size_t i = 0; i < later.partials.size(); ++i) {
    if (state->partials[i].is_like(later.partials[i])) continue;
    if (later.subject != statistics) {
      fail(ErrorCode::invalid_argument, caller, ": the element types are not the earlier blocks'");
    }
    const std::string was = state->partials[i].summary();
    const std::string now = later.partials[i].summary();
    fail(ErrorCode::invalid_argument, caller, ": result ", i, " was ", was, ", and now ",
         was == now ? "differs in its axes, in having a mask, or in other options, numbers or types"
                    : "is " + now);
  }
}

/// The blocks of `state`, then those of `later`, with the states on `place` unless that is null.
State appended(std::string_view caller, const Stream* stream, const State& state,
               Accumulation later, Place* place) {
  if (state) check_alike(caller, state, later);
  Accumulation all = state ? *state : Accumulation{};
  if (place != nullptr) {
    all.move_to(place);
    later.move_to(place);
  }
  for (std::size_t i = 0; i < all.partials.size(); ++i) all.partials[i].append(later.partials[i]);
  if (!state) all = std::move(later);
  all.settle(stream);
  return std::make_shared<const Accumulation>(std::move(all));
}

Place* place_of(const Stream* stream) {
  return stream != nullptr ? &Access::backend(stream->device()) : nullptr;
}

State updated(const Stream* stream, const State& state, std::string_view subject,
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

std::vector<Ref> finished(std::string_view caller, const State& state, std::string_view subject) {
  check_subject(caller, state, subject);
  std::vector<Ref> results;
  for (const Partial& partial : state->partials) results.push_back(partial.finish());
  return results;
}

}  // namespace
}  // namespace detail

using namespace detail;

void Accumulator::update(std::span<const AnyExpr> results) {
  state_ = updated(nullptr, state_, statistics, nodes_of(results));
}
void Accumulator::update(const Stream& stream, std::span<const AnyExpr> results) {
  state_ = updated(&stream, state_, statistics, nodes_of(results));
}

void Accumulator::update_description(const AnyExpr& block) {
  state_ = updated(nullptr, state_, a_description, description_scalars(Access::node(block)));
}
void Accumulator::update_description(const Stream& stream, const AnyExpr& block) {
  state_ = updated(&stream, state_, a_description, description_scalars(Access::node(block)));
}

void Accumulator::update_comparison(const AnyExpr& want, const AnyExpr& got, double atol,
                                    double rtol) {
  state_ =
      updated(nullptr, state_, a_comparison,
              comparison_scalars(Access::node(want), Access::node(got), atol, rtol), {atol, rtol});
}
void Accumulator::update_comparison(const Stream& stream, const AnyExpr& want, const AnyExpr& got,
                                    double atol, double rtol) {
  state_ =
      updated(&stream, state_, a_comparison,
              comparison_scalars(Access::node(want), Access::node(got), atol, rtol), {atol, rtol});
}

void Accumulator::merge(const Accumulator& later) {
  state_ = merged(nullptr, state_, later.state_);
}
void Accumulator::merge(const Stream& stream, const Accumulator& later) {
  state_ = merged(&stream, state_, later.state_);
}

std::vector<AnyExpr> Accumulator::results() const {
  const std::vector<Ref> nodes = finished("results", state_, statistics);
  return {nodes.begin(), nodes.end()};
}

std::vector<AnyExpr> Accumulator::exactly(std::size_t count) const {
  check_subject("read", state_, statistics);
  if (state_->partials.size() != count) {
    fail(ErrorCode::invalid_argument, "read: the accumulator holds ", state_->partials.size(),
         " results, not ", count);
  }
  return results();
}

Description Accumulator::description() const {
  return ReportWriter::description(
      read_numbers(nullptr, finished("description", state_, a_description)));
}

Comparison Accumulator::comparison() const {
  return ReportWriter::comparison(
      read_numbers(nullptr, finished("comparison", state_, a_comparison)));
}

}  // namespace lanefold
