// The standard library's scan and copy_if, with a policy and without.
#include <algorithm>
#include <execution>
#include <memory>
#include <numeric>

#include "cpu/peers.hpp"

namespace lanefold::bench {
namespace {

template <class T, class... Policy>
Contender scan(const std::string& name, const Task& task, Policy... policy) {
  const auto* x = static_cast<const T*>(task.x);
  auto* out = reinterpret_cast<T*>(task.out);
  return {name, Role::peer, [=] { std::inclusive_scan(policy..., x, x + task.n, out); }};
}

template <class... Policy>
Contender keep_positive(const std::string& name, const Task& task, Policy... policy) {
  const auto* x = static_cast<const float*>(task.x);
  const auto kept = std::make_shared<std::int64_t>();
  const auto run = [=] {
    *kept =
        std::copy_if(policy..., x, x + task.n, task.out, [](float v) { return v > 0; }) - task.out;
  };
  Contender peer{name, Role::peer, run};
  peer.kept = [=] { return *kept; };
  return peer;
}

template <class... Policy>
void add_with(const std::string& name, const Task& task, Contenders& contenders, Policy... policy) {
  switch (task.work.id) {
    // Unsigned, because the sums wrap.
    case Work::scan_i32: return contenders.push_back(scan<std::uint32_t>(name, task, policy...));
    case Work::scan_f32: return contenders.push_back(scan<float>(name, task, policy...));
    case Work::copy_if: return contenders.push_back(keep_positive(name, task, policy...));
    default: return;
  }
}

}  // namespace

void add_scans(const Task& task, Cores cores, Contenders& contenders) {
  add_with("std", task, contenders);
  if (cores == Cores::one)
    return add_with("std::execution", task, contenders, std::execution::unseq);
  add_with("std::execution", task, contenders, std::execution::par);
  add_with("std::execution", task, contenders, std::execution::par_unseq);
}

}  // namespace lanefold::bench
