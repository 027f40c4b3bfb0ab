// Accumulators, and the work behind lanefold/mpi.h.
#include <algorithm>

#include "boundary.hpp"
#include "lanefold/accumulator.hpp"
#include "lanefold/mpi/ranks.hpp"

using namespace lanefold;
using namespace lanefold::c;

struct lanefold_accumulator {
  Accumulator seen;
};

namespace {

template <class Handle>
auto& seen_by(Handle* accumulator, const char* what = "accumulator") {
  return present(accumulator, what)->seen;
}

/// Gives `take()`. If that throws, the other ranks hear of it and do not wait.
template <class Take>
auto arguments_of_all(detail::Ranks& ranks, const Take& take) {
  try {
    return take();
  } catch (const Error& error) {
    detail::fail_over(ranks, error);
  }
}

}  // namespace

void lanefold_accumulator_release(lanefold_accumulator* accumulator) { delete accumulator; }

lanefold_status lanefold_accumulator_create(lanefold_accumulator** out) {
  return created(__func__, out, [] { return Accumulator(); });
}

lanefold_status lanefold_accumulator_update(lanefold_accumulator* accumulator,
                                            const lanefold_stream* stream, size_t count,
                                            lanefold_expr* const* results) {
  return guarded(__func__, [&] {
    if (count == 0) refuse("count", "is 0");
    std::vector<AnyExpr> wanted;
    for (const lanefold_expr* result : list(results, count, "results"))
      wanted.push_back(operand_from(result, "a result"));
    seen_by(accumulator).update(stream_from(stream), wanted);
  });
}

lanefold_status lanefold_accumulator_update_description(lanefold_accumulator* accumulator,
                                                        const lanefold_stream* stream,
                                                        const lanefold_expr* block) {
  return guarded(__func__, [&] {
    seen_by(accumulator).update_description(stream_from(stream), operand_from(block, "block"));
  });
}

lanefold_status lanefold_accumulator_update_comparison(lanefold_accumulator* accumulator,
                                                       const lanefold_stream* stream,
                                                       const lanefold_expr* want,
                                                       const lanefold_expr* got, double atol,
                                                       double rtol) {
  return guarded(__func__, [&] {
    seen_by(accumulator)
        .update_comparison(stream_from(stream), operand_from(want, "want"),
                           operand_from(got, "got"), atol, rtol);
  });
}

lanefold_status lanefold_accumulator_merge(lanefold_accumulator* accumulator,
                                           const lanefold_stream* stream,
                                           const lanefold_accumulator* later) {
  return guarded(__func__,
                 [&] { seen_by(accumulator).merge(stream_from(stream), seen_by(later, "later")); });
}

lanefold_status lanefold_accumulator_results(const lanefold_accumulator* accumulator, size_t count,
                                             lanefold_expr** out) {
  return guarded(__func__, [&] {
    const std::span slots = list(out, count, "out");
    std::ranges::fill(slots, nullptr);
    const std::vector<AnyExpr> results = seen_by(accumulator).results();
    if (results.size() != count)
      refuse("count", "must be the number of results, " + std::to_string(results.size()));
    give_all(results, slots);
  });
}

lanefold_status lanefold_accumulator_description(const lanefold_accumulator* accumulator,
                                                 lanefold_report** out) {
  return created(__func__, out, [&] { return fields_of(seen_by(accumulator).description()); });
}

lanefold_status lanefold_accumulator_comparison(const lanefold_accumulator* accumulator,
                                                lanefold_report** out) {
  return created(__func__, out, [&] { return fields_of(seen_by(accumulator).comparison()); });
}

int detail::merge_handles(const MakeRanks& make, const lanefold_accumulator* own,
                          lanefold_accumulator** out) noexcept {
  return guarded("lanefold_mpi_merge", [&] {
    if (out != nullptr) *out = nullptr;
    const std::unique_ptr<Ranks> ranks = make();
    const Accumulator seen = arguments_of_all(*ranks, [&] {
      present(out, "out");
      return seen_by(own, "own");
    });
    *out = std::make_unique<lanefold_accumulator>(lanefold_accumulator{merge_over(*ranks, seen)})
               .release();
  });
}

int detail::offset_handles(const MakeRanks& make, const lanefold_stream* stream,
                           const lanefold_expr* x, const lanefold_options* options,
                           lanefold_expr** out) noexcept {
  return guarded("lanefold_mpi_offset", [&] {
    if (out != nullptr) std::fill_n(out, 2, nullptr);
    const std::unique_ptr<Ranks> ranks = make();
    const auto [on, operand, scan] = arguments_of_all(*ranks, [&] {
      present(out, "out");
      const AnyExpr& given = operand_from(x, "x");
      return std::tuple(stream_from(stream), given, scan_options_from(given, options));
    });
    give_all(offset_over(*ranks, &on, operand, scan), {out, 2});
  });
}
