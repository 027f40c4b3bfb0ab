// The policy `on(stream)`: each algorithm as an expression.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "lanefold/algorithm/policy.hpp"
#include "lanefold/algorithm/traced.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/statistics.hpp"
#include "lanefold/verbs.hpp"

namespace lanefold::detail {

class OnStream : public PolicyBase {
 public:
  explicit OnStream(Stream stream) : stream_(std::move(stream)) {}

  template <class It, class F>
  void for_each(std::ptrdiff_t n, It first, F& f) const {
    static_assert(is_traceable<F>, "under on(stream), wrap the callable in lanefold::traced");
    TracedElement<ValueOf<It>> x(input(first, n));
    static_assert(std::is_void_v<decltype(detail::trace(f, x))>,
                  "a traced for_each takes auto& x, assigns to it and returns nothing");
    detail::trace(f, x);
    finish(into(array(first, n), x));
  }

  template <class Out, class F, class... Ins>
  void transform(std::ptrdiff_t n, Out out, F& f, Ins... inputs) const {
    finish(into(array(out, n), result_of(f, input(inputs, n)...)));
  }

  template <class Init, class Combine, class F, class... Ins>
  auto reduce(std::ptrdiff_t n, Init init, Combine& op, F& term, Ins... inputs) const {
    const auto terms = result_of(term, input(inputs, n)...);
    static_assert(Typed<std::remove_const_t<decltype(terms)>>,
                  "the terms must be an expression whose type is known at compile time");
    using Term = typename decltype(terms)::value_type;
    static_assert(HaveCommonType<Init, Term>, "init and the terms have no common type");
    using T = TotalOf<Init, Term>;
    const Op which = operator_of<T>(op);
    const auto start = static_cast<T>(init);
    if (n == 0) return start;
    const auto total_of = [&](T first, const AnyExpr& rest) {
      return lanefold::read(stream_, Scalar<T>(total<T>(which, Scalar<T>(first), rest)));
    };
    const T result = total_of(start, full({n}, terms));
    if constexpr (part_of(dtype_of<T>) == DType::float64) {
      // `start` may bring back a sum that is out of range, though by no more than a factor of 2.
      if (which == Op::add && (std::isinf(std::real(result)) || std::isinf(std::imag(result))))
        return 2.0 * total_of(0.5 * start, full({n}, lanefold::cast<T>(terms) * 0.5));
    }
    return result;
  }

  template <class In, class Out, class T, class Combine, class Kind>
  void scan(std::ptrdiff_t n, In first, Out out, std::optional<T> init, Combine& op,
            Kind kind) const {
    static_assert(HaveCommonType<T, ValueOf<In>>, "init and the elements have no common type");
    ScanOptions options{operator_of<T>(op), kind, {}, dtype_of<T>};
    if (init) options.init = Scalar<T>(*init);
    finish(
        into(array(out, n), Expr<T>(lanefold::scan(lanefold::cast<T>(input(first, n)), options))));
  }

  template <class In, class Out, class Test>
  std::ptrdiff_t copy_if(std::ptrdiff_t n, In first, Out out, Test& keep) const {
    const auto x = input(first, n);
    const Array<std::int64_t> count(stream_.device(), {});
    lanefold::run(stream_, into(array(out, std::min(n, out.room())), count,
                                lanefold::copy_if(x, to_expr(result_of(keep, x)))));
    const std::int64_t kept = lanefold::read(stream_, Scalar<std::int64_t>(count));
    checked_address(out, kept, stream_.device());
    return kept;
  }

 private:
  template <class It>
  auto array(const It& first, std::ptrdiff_t n) const {
    static_assert(std::same_as<It, Iterator<std::remove_reference_t<std::iter_reference_t<It>>>>,
                  "on(stream) takes the iterators of a lanefold View or Array");
    return lanefold::view(checked_address(first, n, stream_.device()), {n}, stream_.device());
  }

  template <class It>
  Expr<ValueOf<It>> input(const It& first, std::ptrdiff_t n) const {
    return array(first, n);
  }

  template <class F, class... Es>
  static auto result_of(F& f, Es... operands) {
    static_assert(is_traceable<F>, "under on(stream), wrap the callable in lanefold::traced");
    return detail::trace(f, operands...);
  }

  template <class T, class Combine>
  static Op operator_of(Combine& op) {
    if constexpr (PlainSum<Combine, T>) {
      return Op::add;
    } else {
      const Expr<T> a = Param<T>();
      const Expr<T> b = Param<T>();
      return recognise_operator(to_expr(result_of(op, a, b)), a, b);
    }
  }

  /// There is at least one term.
  template <class T>
  AnyExpr total(Op op, const AnyExpr& start, const AnyExpr& terms) const {
    const AnyExpr x = cast(terms, dtype_of<T>);
    if (op == Op::minimum) return lanefold::minimum(start, lanefold::min(x));
    if (op == Op::maximum) return lanefold::maximum(start, lanefold::max(x));
    if (op == Op::mul) {
      // The last of the running products, since `prod` takes no start and saturates integers.
      return lanefold::eval(stream_, lanefold::scan(x, {op, false, start, dtype_of<T>}))
          .select(0, x.size() - 1);
    }
    if constexpr (is_float(part_of(dtype_of<T>))) {
      // One rounding, after `start` has been added.
      using Wide = std::conditional_t<is_pair(dtype_of<T>), std::complex<double>, double>;
      return cast(start + lanefold::sum<Wide>(terms), dtype_of<T>);
    } else if constexpr (is_integral(dtype_of<T>) && sizeof(T) == 8) {
      // `sum` saturates where a total should wrap; the sums of the halves fit.
      const AnyExpr bits = cast(x, DType::uint64);
      return cast(cast(start, DType::uint64) + lanefold::sum(bits & 0xffffffffU) +
                      (lanefold::sum(bits >> 32) << 32),
                  dtype_of<T>);
    } else {
      return cast(start + lanefold::sum(x), dtype_of<T>);
    }
  }

  void finish(const Assignment& assignment) const {
    lanefold::run(stream_, assignment);
    stream_.synchronize();
  }

  Stream stream_;
};

}  // namespace lanefold::detail
