#include "lanefold/plan.hpp"

#include "ir/fail.hpp"
#include "ir/interrupt.hpp"
#include "runtime/access.hpp"
#include "runtime/executable.hpp"
#include "runtime/requests.hpp"

namespace lanefold {
namespace detail {

struct PlanState {
  std::vector<Assignment> assignments;  ///< own the graph that `request` refers to
  Request request;
  std::shared_ptr<const Executable> executable;
  std::optional<IdleAllowance> scratch;
};

namespace {

/// What a caller must give for `bytes` of aligned scratch.
std::size_t with_slack(std::size_t bytes) { return bytes == 0 ? 0 : bytes + scratch_alignment - 1; }

/// The binding of `array`, or else of the nearest array that it is a view of; null if none.
const Binding* find_binding(const ArrayNode& array, std::span<const Binding> bindings) {
  for (const Node* base = &array; base != nullptr; base = base->args[0]) {
    for (const Binding& binding : bindings) {
      const Node* replaced = Access::replaced(binding);
      if (replaced != nullptr && replaced->prim == Prim::array && base->prim == Prim::array &&
          is_same_view(as_array(*replaced), as_array(*base))) {
        return &binding;
      }
    }
  }
  // A slice that another library made has no ancestors here, and is known by where it lies.
  const Region own(array.data, array.layout, itemsize(array.type));
  for (const Binding& binding : bindings) {
    const Node* replaced = Access::replaced(binding);
    if (replaced == nullptr || replaced->prim != Prim::array || replaced->place != array.place)
      continue;
    const Region whole(as_array(*replaced).data, as_array(*replaced).layout,
                       itemsize(replaced->type));
    if (own.begin >= whole.begin && own.end <= whole.end && overlap(own, whole) != Overlap::none)
      return &binding;
  }
  return nullptr;
}

/// Whether the binding changed anything in `bound`, a copy of `planned`.
bool apply_binding(const Binding& binding, std::span<const Binding> all, const Request& planned,
                   Request& bound) {
  const Node& replaced = *Access::replaced(binding);
  bool used = false;
  if (replaced.prim == Prim::constant) {
    std::size_t part = 0;
    for (std::size_t word = 0; word < planned.scalars.size(); ++word) {
      if (planned.scalar_nodes[word] == &replaced)
        bound.scalars[word] = Access::value(binding)[part++];
    }
    return part > 0;
  }
  const ArrayNode& replacement = as_array(*Access::array(binding));
  for (std::size_t slot = 0; slot < planned.slots.size(); ++slot) {
    if (find_binding(*planned.slots[slot].node, all) != &binding) continue;
    bound.addresses[slot] = replacement.data + (planned.addresses[slot] - as_array(replaced).data);
    bound.slots[slot].node = &replacement;
    used = true;
  }
  return used;
}

void check_scratch(const ArrayNode& scratch, const Request& request, std::size_t needed) {
  const Region region(scratch.data, scratch.layout, itemsize(scratch.type));
  if (static_cast<std::size_t>(region.end - region.begin) < needed) {
    fail(ErrorCode::invalid_argument, "Plan::run: the scratch has ", region.end - region.begin,
         " bytes, and the plan needs ", needed);
  }
  if (scratch.place != request.place) {
    fail(ErrorCode::device_mismatch, "Plan::run: the scratch is on ", scratch.place->name,
         " and the plan on ", Access::device(request.place).name());
  }
  for (std::size_t slot = 0; slot < request.slots.size(); ++slot) {
    const Slot& array = request.slots[slot];
    if (array.node->prim == Prim::array &&
        overlap(region, {request.addresses[slot], *array.layout, itemsize(array.type)}) !=
            Overlap::none) {
      fail(ErrorCode::invalid_argument,
           "Plan::run: the scratch shares memory with an array of the plan");
    }
  }
}

}  // namespace
}  // namespace detail

using detail::Access;
using detail::fail;

Binding bind(const AnyArray& array, const AnyArray& replacement) {
  if (array.dtype() != replacement.dtype()) {
    fail(ErrorCode::type, "bind: the plan has ", array.dtype(), ", not ", replacement.dtype());
  }
  if (array.device() != replacement.device()) {
    fail(ErrorCode::device_mismatch, "bind: the plan's array is on ", array.device().name(),
         ", not ", replacement.device().name());
  }
  if (!same_steps(Access::array(array).layout, Access::array(replacement).layout)) {
    fail(ErrorCode::shape, "bind: the plan has shape ", array.shape(), " with strides ",
         array.strides(), ", not ", replacement.shape(), " with ", replacement.strides());
  }
  return Access::binding(Access::node(array), Access::node(replacement));
}

Binding bind(const AnyExpr& param, const Number& value) {
  const detail::Ref& node = Access::node(param);
  if (node->prim != detail::Prim::constant || node->weak) {
    fail(ErrorCode::invalid_argument, "bind: only a Param takes a number");
  }
  return Access::binding(node, {}, detail::scalar_bits(value, node->type));
}

Binding scratch(const AnyArray& memory) {
  if (!memory.is_contiguous() || !memory.is_writable()) {
    fail(ErrorCode::invalid_argument, "scratch: the array must be contiguous and writable");
  }
  return Access::binding({}, Access::node(memory));
}

Plan::Plan(std::span<const Assignment> assignments) {
  auto state = std::make_shared<detail::PlanState>();
  state->assignments.assign(assignments.begin(), assignments.end());
  state->request = detail::request_for("compile", state->assignments);
  detail::Backend& backend = Access::backend(Access::device(state->request.place));
  state->executable = detail::Executable::find(state->request, backend);
  state->scratch.emplace(backend, state->executable->scratch_bytes());
  state->executable->warm(state->request);
  state_ = std::move(state);
}

Device Plan::device() const { return Access::device(state_->request.place); }

std::size_t Plan::scratch_bytes() const {
  return detail::with_slack(state_->executable->scratch_bytes());
}

void Plan::run(const Stream& stream, std::span<const Binding> bindings) const {
  const detail::Request& planned = state_->request;
  detail::StreamState& chosen = detail::choose_stream("Plan::run", &stream, planned.place);
  if (bindings.empty()) return state_->executable->run(planned, chosen);

  auto& bound = detail::per_call<detail::Request, Plan>();
  bound = planned;
  const detail::ArrayNode* scratch = nullptr;
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    if (Access::replaced(bindings[i]) == nullptr) {
      scratch = &as_array(*Access::array(bindings[i]));
    } else if (!detail::apply_binding(bindings[i], bindings, planned, bound)) {
      fail(ErrorCode::invalid_argument, "Plan::run: binding ", i,
           " is of something that the plan does not use, or that is bound twice");
    }
  }
  for (const detail::Output& output : bound.outputs) {
    if (!bound.slots[output.slot].node->writable) {
      fail(ErrorCode::invalid_argument, "Plan::run: an output is bound to a read-only array");
    }
  }
  // Arrays that overlap in a new way need passes of their own.
  bound.find_hazards("Plan::run");
  const detail::Executable& executable =
      *(bound.hazards == planned.hazards ? state_->executable
                                         : detail::Executable::find(bound, chosen.backend));
  if (scratch != nullptr)
    detail::check_scratch(*scratch, bound, detail::with_slack(executable.scratch_bytes()));
  executable.run(bound, chosen, scratch);
}

std::string explain(const Plan& plan) { return explain(plan.state_->request); }

}  // namespace lanefold
