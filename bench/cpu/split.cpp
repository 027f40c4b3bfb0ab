#include "cpu/split.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

namespace lanefold::bench {

int part_count(Cores cores) {
  return cores == Cores::one ? 1 : tbb::this_task_arena::max_concurrency();
}

void for_each_part(const Task& task, int parts, const std::function<void(int, const Part&)>& body) {
  if (parts == 1) return body(0, {task, 0, task.n});
  // Parts start on a cache line whatever the element type.
  constexpr std::int64_t line = 64;
  const auto start = [&](int i) { return i == parts ? task.n : task.n / line * i / parts * line; };
  tbb::parallel_for(
      0, parts,
      [&](int i) {
        body(i, {task, start(i), start(i + 1) - start(i)});
      },
      tbb::static_partitioner());
}

}  // namespace lanefold::bench
