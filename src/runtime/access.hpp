// The private parts of the public handles.
#pragma once

#include "ir/graph.hpp"
#include "lanefold/plan.hpp"
#include "planner/backend.hpp"

namespace lanefold::detail {

struct Access {
  static const Ref& node(const AnyExpr& expr) { return expr.node_; }
  static const ArrayNode& array(const AnyArray& array) { return as_array(*node(array)); }
  static Backend& backend(const Device& device) { return *device.backend_; }
  /// The CPU for a null place.
  static Device device(Place* place) {
    return place != nullptr ? Device(static_cast<Backend*>(place)) : Device();
  }
  static const AnyExpr& value(const Assignment& assignment) { return assignment.value_; }
  /// The array that `value` is stored in.
  static const AnyArray& destination(const Assignment& assignment) {
    return assignment.reshaped_ ? *assignment.reshaped_ : assignment.target_;
  }
  static const auto& count(const Assignment& assignment) { return assignment.count_; }
  static const AnyExpr& mask(const AnySelection& selection) { return selection.mask_; }
  static StreamState& state(const Stream& stream) { return *stream.state_; }
  static Stream stream(std::shared_ptr<StreamState> state) { return Stream(std::move(state)); }

  static Binding binding(const Ref& replaced, const Ref& array,
                         std::array<std::uint64_t, 2> value = {}) {
    Binding binding;
    binding.replaced_ = replaced;
    binding.array_ = array;
    binding.value_ = value;
    return binding;
  }
  static const Node* replaced(const Binding& binding) { return binding.replaced_.get(); }
  static const Node* array(const Binding& binding) { return binding.array_.get(); }
  static const auto& value(const Binding& binding) { return binding.value_; }
};

/// Null for nothing.
inline Ref node_or_null(const std::optional<AnyExpr>& x) { return x ? Access::node(*x) : Ref{}; }

inline bool is_array(const AnyExpr& x) { return Access::node(x)->prim == Prim::array; }

/// Whether each index is the same element in both.
inline bool is_same_view(const ArrayNode& a, const ArrayNode& b) {
  return a.data == b.data && a.type == b.type && a.place == b.place &&
         same_steps(a.layout, b.layout);
}

}  // namespace lanefold::detail
