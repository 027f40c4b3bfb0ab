// Plans: assignments that are planned and compiled once and run many times.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "lanefold/verbs.hpp"

namespace lanefold {
namespace detail {
struct PlanState;
}

/// What one run of a plan is given: see `bind` and `scratch`.
class Binding {
 private:
  friend struct detail::Access;
  Binding() = default;

  detail::NodeRef replaced_;  ///< null for scratch
  detail::NodeRef array_;     ///< null for a parameter's value
  std::array<std::uint64_t, 2> value_{};
};

/// For one run, puts `replacement` wherever the plan has the memory of `array`; slices follow. The
/// two must have the same element type, shape, strides and device.
LANEFOLD_API Binding bind(const AnyArray& array, const AnyArray& replacement);

/// For one run, gives `param`, a scalar made from a number and a type, another value.
LANEFOLD_API Binding bind(const AnyExpr& param, const Number& value);

/// A value that `T` cannot hold is an error.
template <Element T, Element Value>
Binding bind(const Param<T>& param, Value value) {
  return lanefold::bind(static_cast<const AnyExpr&>(param), Number::load(dtype_of<Value>, &value));
}

/// For one run, takes scratch from this contiguous array of any type, not from the workspace.
LANEFOLD_API Binding scratch(const AnyArray& memory);

/// Immutable, so any number of threads may run it. It keeps its owning arrays alive. Once warm, a
/// run allocates nothing and waits for nothing; with `scratch` it can be captured in a CUDA graph.
class LANEFOLD_API Plan {
 public:
  explicit Plan(std::span<const Assignment> assignments);

  // No move: what was moved from stays a valid plan.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  [[nodiscard]] Device device() const;
  /// The size of scratch that a run needs, at any alignment.
  [[nodiscard]] std::size_t scratch_bytes() const;

  void run(const Stream& stream, std::span<const Binding> bindings) const;
  void run(std::span<const Binding> bindings) const { run(default_stream(device()), bindings); }

  template <std::same_as<Binding>... Bindings>
  void run(const Stream& stream, const Bindings&... bindings) const {
    run(stream, std::array<Binding, sizeof...(Bindings)>{bindings...});
  }
  template <std::same_as<Binding>... Bindings>
  void run(const Bindings&... bindings) const {
    run(default_stream(device()), bindings...);
  }

 private:
  friend LANEFOLD_API std::string explain(const Plan& plan);
  std::shared_ptr<const detail::PlanState> state_;
};

LANEFOLD_API std::string explain(const Plan& plan);

inline Plan compile(std::span<const Assignment> assignments) { return Plan(assignments); }

template <class... As>
requires detail::Assignments<As...> Plan compile(const As&... assignments) {
  return Plan(std::array{assignments...});
}

}  // namespace lanefold
