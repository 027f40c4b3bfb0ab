// Seven algorithms in the standard library's shape, with a policy first: `seq`, `par`, `on(stream)`
// or, from cuda.cuh, `cuda::on(stream)`. Each returns when its work is done.
//
// A reduction or a scan works in the common type of `init` and the elements, so a plain 0 narrows
// nothing. An output may be the input itself; it may not overlap it otherwise.
#pragma once

#include <functional>
#include <iterator>
#include <optional>
#include <utility>

#include "lanefold/algorithm/on_stream.hpp"
#include "lanefold/algorithm/parallel.hpp"
#include "lanefold/algorithm/policy.hpp"
#include "lanefold/algorithm/sequenced.hpp"

namespace lanefold {

/// On the calling thread, from first to last.
inline constexpr detail::Sequenced seq;

/// On the library's threads, so callables are called concurrently. Results do not depend on how
/// many threads there are.
inline constexpr detail::Parallel par;

/// On the stream's device, as an expression. It takes iterators of arrays and `traced` callables.
inline detail::OnStream on(const Stream& stream) { return detail::OnStream(stream); }

/// Marks a callable that `on(stream)` may call once, with expressions in place of elements. Under
/// `seq` and `par` it is the callable itself.
template <class F>
detail::Traced<F> traced(F callable) {
  return {std::move(callable)};
}

/// A traced `f` takes `auto& x`, and what it assigns to `x` is stored in the elements.
template <detail::Policy P, class It, class F>
void for_each(const P& policy, It first, It last, F f) {
  policy.for_each(detail::length(first, last), first, f);
}

template <detail::Policy P, class In, class Out, class F>
Out transform(const P& policy, In first, In last, Out d_first, F f) {
  const std::ptrdiff_t n = detail::length(first, last);
  policy.transform(n, d_first, f, first);
  return d_first + n;
}

template <detail::Policy P, class In, class In2, class Out, class F>
Out transform(const P& policy, In first, In last, In2 first2, Out d_first, F f) {
  const std::ptrdiff_t n = detail::length(first, last);
  policy.transform(n, d_first, f, first, first2);
  return d_first + n;
}

/// `op` is associative, and under `cuda::on` commutative too.
template <detail::Policy P, class In, class Init, class Combine, class F>
auto transform_reduce(const P& policy, In first, In last, Init init, Combine op, F f) {
  return policy.reduce(detail::length(first, last), std::move(init), op, f, first);
}

template <detail::Policy P, class In, class In2, class Init, class Combine, class F>
auto transform_reduce(const P& policy, In first, In last, In2 first2, Init init, Combine op, F f) {
  return policy.reduce(detail::length(first, last), std::move(init), op, f, first, first2);
}

/// The inner product. Numbers are multiplied in the type of the result.
template <detail::Policy P, class In, class In2, class Init>
auto transform_reduce(const P& policy, In first, In last, In2 first2, Init init) {
  using A = detail::ValueOf<In>;
  using B = detail::ValueOf<In2>;
  using Product = std::conditional_t<Element<A> && Element<B> && Element<Init>,
                                     detail::TotalOf<detail::TotalOf<Init, A>, B>, void>;
  return lanefold::transform_reduce(policy, first, last, first2, std::move(init), std::plus<>(),
                                    std::multiplies<Product>());
}

template <detail::Policy P, class In, class Init = detail::ValueOf<In>, class Combine = std::plus<>>
auto reduce(const P& policy, In first, In last, Init init = {}, Combine op = {}) {
  return lanefold::transform_reduce(policy, first, last, std::move(init), op, std::identity());
}

/// `op` is associative; it need not commute.
template <detail::Policy P, class In, class Out, class Combine = std::plus<>>
Out inclusive_scan(const P& policy, In first, In last, Out d_first, Combine op = {}) {
  const std::ptrdiff_t n = detail::length(first, last);
  policy.scan(n, first, d_first, std::optional<detail::ValueOf<In>>(), op, detail::Inclusive());
  return d_first + n;
}

template <detail::Policy P, class In, class Out, class Combine, class Init>
Out inclusive_scan(const P& policy, In first, In last, Out d_first, Combine op, Init init) {
  const std::ptrdiff_t n = detail::length(first, last);
  policy.scan(n, first, d_first, detail::scan_start<In>(std::move(init)), op, detail::Inclusive());
  return d_first + n;
}

template <detail::Policy P, class In, class Out, class Init, class Combine = std::plus<>>
Out exclusive_scan(const P& policy, In first, In last, Out d_first, Init init, Combine op = {}) {
  const std::ptrdiff_t n = detail::length(first, last);
  policy.scan(n, first, d_first, detail::scan_start<In>(std::move(init)), op, detail::Exclusive());
  return d_first + n;
}

/// Keeps order, and returns the end of the output.
template <detail::Policy P, class In, class Out, class Test>
Out copy_if(const P& policy, In first, In last, Out d_first, Test keep) {
  return d_first + policy.copy_if(detail::length(first, last), first, d_first, keep);
}

}  // namespace lanefold
