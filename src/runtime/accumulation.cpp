#include "runtime/accumulation.hpp"

#include "ir/fail.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

std::string_view in_words(Subject subject) {
  constexpr std::array names{"nothing yet", "statistics", "a description", "a comparison"};
  return names[static_cast<std::size_t>(subject)];
}

std::vector<Ref*> words_of(Accumulation& state) {
  std::vector<Ref*> all;
  for (Partial& partial : state.partials) {
    for (Ref* word : partial.words()) all.push_back(word);
  }
  return all;
}

/// Replaces each word by an array with its value.
void settle(const Stream* stream, Accumulation& state) {
  std::vector<Ref*> pending = words_of(state);
  std::erase_if(pending, [](const Ref* word) { return (*word)->prim == Prim::array; });
  if (pending.empty()) return;
  std::vector<AnyExpr> values;
  values.reserve(pending.size());
  for (const Ref* word : pending) values.emplace_back(*word);
  const std::vector<AnyArray> arrays = eval(stream, values);
  for (std::size_t i = 0; i < pending.size(); ++i) *pending[i] = Access::node(arrays[i]);
  state.place = (*pending.front())->place;
}

void check_alike(std::string_view caller, const Accumulation& state, const Accumulation& later) {
  check_subject(caller, state.subject, later.subject);
  if (state.tolerances != later.tolerances) {
    fail(ErrorCode::invalid_argument, caller, ": atol and rtol were ", Number(state.tolerances[0]),
         " and ", Number(state.tolerances[1]), " for the earlier blocks");
  }
  if (state.partials.size() != later.partials.size()) {
    fail(ErrorCode::invalid_argument, caller, ": the accumulator holds ", state.partials.size(),
         " results, not ", later.partials.size());
  }
  for (std::size_t i = 0; i < later.partials.size(); ++i) {
    if (state.partials[i].is_like(later.partials[i])) continue;
    if (later.subject != Subject::statistics) {
      fail(ErrorCode::invalid_argument, caller, ": the element types are not the earlier blocks'");
    }
    const std::string was = state.partials[i].summary();
    const std::string now = later.partials[i].summary();
    fail(ErrorCode::invalid_argument, caller, ": result ", i, " was ", was, ", and now ",
         was == now
             ? "differs in its axes or bins, in having a mask or exact, or in other options, "
               "numbers or types"
             : "is " + now);
  }
}

}  // namespace

void check_subject(std::string_view caller, Subject held, Subject wanted) {
  if (held == wanted) return;
  fail(ErrorCode::invalid_argument, caller, ": the accumulator holds ", in_words(held), ", not ",
       in_words(wanted));
}

Accumulation Accumulation::of(const Accumulator& accumulator) {
  if (!accumulator.state_) return {};
  const Accumulation& state = *accumulator.state_;
  return {state.subject, state.tolerances, state.partials, state.place};
}

Accumulator Accumulation::as_accumulator() && {
  Accumulator accumulator;
  if (subject != Subject::nothing)
    accumulator.state_ = std::make_shared<const Accumulation>(std::move(*this));
  return accumulator;
}

void Accumulation::move_to(Place* other) {
  if (place != nullptr && place != other) {
    for (Ref* word : words_of(*this))
      *word = Access::node(copy_to(Access::device(other), AnyExpr(*word)));
  }
  place = other;
}

std::vector<Ref> Accumulation::append(std::string_view caller, const Stream* stream,
                                      Accumulation later) {
  if (subject == Subject::nothing) {
    *this = std::move(later);
  } else if (later.subject != Subject::nothing) {
    check_alike(caller, *this, later);
    for (std::size_t i = 0; i < partials.size(); ++i) partials[i].append(later.partials[i]);
  }
  std::vector<Ref> formulas;
  for (const Ref* word : words_of(*this)) formulas.push_back(*word);
  settle(stream, *this);
  return formulas;
}

}  // namespace lanefold::detail
