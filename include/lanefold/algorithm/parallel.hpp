// The policy `par`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanefold/algorithm/groups.hpp"
#include "lanefold/algorithm/on_stream.hpp"
#include "lanefold/algorithm/policy.hpp"
#include "lanefold/algorithm/sequenced.hpp"

namespace lanefold::detail {

/// Calls `task` with each number below `count`, on this thread and on any of the library's that are
/// free, so it may be nested. After an exception no more tasks start, and that of the lowest number
/// is thrown here.
LANEFOLD_API void parallel_for(std::ptrdiff_t count,
                               const std::function<void(std::ptrdiff_t)>& task);

/// A range cut at places that depend on its length alone.
class Chunks {
 public:
  /// A short range is cut too, because its callable may be slow.
  explicit Chunks(std::ptrdiff_t n) : n_(n), length_(std::min(n / few + 1, longest)) {}

  [[nodiscard]] std::ptrdiff_t count() const { return (n_ + length_ - 1) / length_; }

  /// Calls `body(chunk, begin, length)` for each; concurrently, unless it writes through an `Out`
  /// to bits that share a word, as those of `std::vector<bool>` do.
  template <class Out = char*, class Body>
  void each(const Body& body) const {
    const auto task = [&](std::ptrdiff_t chunk) {
      body(chunk, chunk * length_, std::min(length_, n_ - chunk * length_));
    };
    if constexpr (std::same_as<ValueOf<Out>, bool> && std::is_class_v<std::iter_reference_t<Out>>) {
      for (std::ptrdiff_t chunk = 0; chunk < count(); ++chunk) task(chunk);
    } else {
      parallel_for(count(), std::cref(task));
    }
  }

 private:
  static constexpr std::ptrdiff_t few = 128;
  static constexpr std::ptrdiff_t longest = 1 << 14;
  std::ptrdiff_t n_;
  std::ptrdiff_t length_;
};

template <class T>
concept VectorNumber =
    Element<T> && !std::same_as<T, bool> && (kind(dtype_of<T>) != TypeKind::integer_pair);

template <class It>
concept ContiguousNumbers = std::contiguous_iterator<It> && VectorNumber<ValueOf<It>>;

template <class Combine, class T>
concept FloatProduct = PlainProduct<Combine, T> && Element<T> && std::floating_point<Widened<T>>;

/// A sum or a product in `T` that the engine's kernels can take.
template <class Combine, class T, class... Its>
concept VectorTotal = VectorNumber<T> &&
    (PlainSum<Combine, T> || FloatProduct<Combine, T>)&&(ContiguousNumbers<Its>&&...);

template <class Out, class T>
concept Receives = stores_into(dtype_of<T>, dtype_of<ValueOf<Out>>);

class Parallel : public PolicyBase {
 public:
  template <class It, class F>
  static void for_each(std::ptrdiff_t n, It first, F& f) {
    const auto elements = detail::unwrapped(first, n);
    Chunks(n).each<It>([&](auto /*chunk*/, auto begin, auto length) {
      Sequenced::for_each(length, elements + begin, f);
    });
  }

  template <class Out, class F, class... Ins>
  static void transform(std::ptrdiff_t n, Out out, F& f, Ins... inputs) {
    require_room(n, out, inputs...);
    Chunks(n).each<Out>([&](auto /*chunk*/, auto begin, auto length) {
      Sequenced::transform(length, out + begin, f, (inputs + begin)...);
    });
  }

  template <class Init, class Combine, class F, class... Ins>
  static auto reduce(std::ptrdiff_t n, Init init, Combine& op, F& term, Ins... inputs) {
    using T = ReductionOf<Init, F, Ins...>;
    if constexpr (std::same_as<F, std::identity> && VectorTotal<Combine, T, Ins...>) {
      return engine().reduce(n, init, op, term, for_engine(inputs, n)...);
    } else {
      const Running<T, Combine> running{op};
      using Carry = typename Running<T, Combine>::Carry;
      Carry total = static_cast<T>(std::move(init));
      for (auto& groups : totals(running, Chunks(n), n, term, detail::unwrapped(inputs, n)...)) {
        for (auto&& part : groups) running.add(total, Carry(std::move(part)));
      }
      return static_cast<T>(std::move(total));
    }
  }

  template <class In, class Out, class T, class Combine, class Kind>
  static void scan(std::ptrdiff_t n, In first, Out out, std::optional<T> init, Combine& op,
                   Kind kind) {
    if constexpr (VectorTotal<Combine, T, In, Out> && Receives<Out, T>) {
      engine().scan(n, for_engine(first, n), for_engine(out, n), init, op, kind);
    } else {
      scan_chunks(n, detail::unwrapped(first, n), detail::unwrapped(out, n), std::move(init), op,
                  kind);
    }
  }

  template <class In, class Out, class Test>
  static std::ptrdiff_t copy_if(std::ptrdiff_t n, In first, Out out, Test& keep) {
    const auto elements = detail::unwrapped(first, n);
    const Chunks chunks(n);
    const auto kept = std::make_unique_for_overwrite<bool[]>(n);
    std::vector<std::ptrdiff_t> offsets(chunks.count() + 1);
    chunks.each([&](auto chunk, auto begin, auto length) {
      for (auto i = begin; i < begin + length; ++i) {
        kept[i] = static_cast<bool>(std::invoke(keep, elements[i]));
      }
      offsets[chunk + 1] = std::count(kept.get() + begin, kept.get() + begin + length, true);
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const auto target = detail::unwrapped(out, offsets.back());
    const auto pack = [&](auto chunk, auto begin, auto length) {
      for (auto i = begin, next = offsets[chunk]; i < begin + length; ++i) {
        if (kept[i]) target[next++] = elements[i];
      }
    };
    // In place, a chunk would overwrite what earlier ones have yet to read.
    detail::is_in_place(elements, target) ? pack(0, std::ptrdiff_t{0}, n) : chunks.each<Out>(pack);
    return offsets.back();
  }

 private:
  static OnStream engine() { return OnStream(default_stream(Device())); }

  template <class It>
  static auto for_engine(const It& first, std::ptrdiff_t n) {
    auto* address = std::to_address(detail::unwrapped(first, n));
    return Iterator(address, address + n, Device());
  }

  template <class... Its>
  static void require_room(std::ptrdiff_t n, const Its&... each) {
    (static_cast<void>(detail::unwrapped(each, n)), ...);
  }

  /// The `group_totals` of each chunk that ends within the first `n` elements.
  template <class R, class F, class... Ins>
  static auto totals(const R& running, const Chunks& chunks, std::ptrdiff_t n, F& term,
                     Ins... inputs) {
    std::vector<std::vector<typename R::Carry>> parts(chunks.count());
    chunks.each([&](auto chunk, auto begin, auto length) {
      if (begin + length <= n)
        parts[chunk] = detail::group_totals(running, length, term, (inputs + begin)...);
    });
    return parts;
  }

  template <class In, class Out, class T, class Combine, class Kind>
  static void scan_chunks(std::ptrdiff_t n, In first, Out out, std::optional<T> init, Combine& op,
                          Kind kind) {
    const Running<T, Combine> running{op};
    const Chunks chunks(n);
    std::identity itself;
    using Carry = typename Running<T, Combine>::Carry;
    std::vector<std::optional<Carry>> starts;
    starts.reserve(chunks.count());
    std::optional<Carry> before(std::move(init));
    // The last chunk's total is not needed.
    for (auto& groups : totals(running, chunks, n - 1, itself, first)) {
      starts.push_back(before);
      for (auto&& part : groups) {
        if (before) {
          running.add(*before, Carry(std::move(part)));
        } else {
          before.emplace(std::move(part));
        }
      }
    }
    chunks.each<Out>([&](auto chunk, auto begin, auto length) {
      running.scan(std::move(starts[chunk]), length, first + begin, out + begin, kind);
    });
  }
};

}  // namespace lanefold::detail
