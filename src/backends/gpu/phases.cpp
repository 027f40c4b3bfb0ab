#include "backends/gpu/phases.hpp"

#include <algorithm>

#include "planner/epilogue_phases.hpp"
#include "planner/rare.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::Pass;
using detail::Prim;

bool is_streamed(const Pass& pass, const Instruction& step) {
  if (step.prim != Prim::array) return false;
  const Strides& strides = pass.body.operands[step.immediate].strides;
  return std::find(strides.begin(), strides.end(), 0) == strides.end();
}

std::vector<int> roots_of(const Pass& pass, int phase) {
  if (pass.phases == 1) return body_results(pass);
  std::vector<int> roots;
  for (const detail::Fold& fold : pass.folds) {
    if (fold.phase == phase) roots.insert(roots.end(), {fold.value, fold.second});
  }
  for (const detail::Store& store : pass.body.stores) {
    if (phase == pass.phases - 1)
      roots.insert(roots.end(), store.values.begin(), store.values.end());
  }
  return roots;
}

}  // namespace

Phases::Phases(const Pass& pass)
    : of_body(pass.body.code.size(), pass.phases),
      of_epilogue(epilogue_phases(pass)),
      kept(of_body.size()),
      loaded_in(pass.body.operands.size(), -1) {
  for (const detail::Fold& fold : pass.folds) with_folds = std::max(with_folds, fold.phase + 1);
  for (int& phase : of_epilogue) phase = std::max(phase, 0);

  const std::vector<Instruction>& code = pass.body.code;
  const std::vector<bool> rare = rare_values(pass.body, body_results(pass));
  std::vector<int> last(code.size(), -1);
  for (int phase = 0; phase < pass.phases; ++phase) {
    for (const int root : roots_of(pass, phase)) {
      if (root >= 0) last[root] = phase;
    }
    for (std::size_t value = code.size(); value-- > 0;) {
      if (last[value] != phase) continue;
      const Instruction& step = code[value];
      of_body[value] = std::min(of_body[value], phase);
      kept[value] =
          of_body[value] < phase && !rare[value] && (is_math(step.prim) || divides(step.prim));
      for (std::size_t i = 0; i < step.arity() && !kept[value]; ++i) last[step.args[i]] = phase;
    }
  }

  std::vector<int> held(pass.phases);
  for (std::size_t value = 0; value < code.size(); ++value) {
    if (of_body[value] == pass.phases) of_body[value] = 0;
    const bool streams = is_streamed(pass, code[value]);
    if (streams) {
      int& first = loaded_in[code[value].immediate];
      first = first < 0 ? of_body[value] : std::min(first, of_body[value]);
    }
    // A kept value takes the place of one that its phase is done with.
    const int end = streams && last[value] == of_body[value] ? last[value] + 1 : last[value];
    for (int phase = of_body[value]; (streams || kept[value]) && phase < end; ++phase)
      held[phase] += static_cast<int>(itemsize(code[value].type));
  }
  held_bytes = std::ranges::max(held);
}

}  // namespace lanefold::gpu
