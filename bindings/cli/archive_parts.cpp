#include "archive_parts.hpp"

#include <algorithm>
#include <atomic>

#include "lanefold/algorithm/parallel.hpp"
#include "mapped_inputs.hpp"
#include "progress_bar.hpp"

namespace lanefold::cli {
namespace {

// A block for each thread spares the threads from waiting for one another at each map and unmap.
// These two bound the memory. Further cores help within the blocks.
constexpr std::int64_t thread_bytes = 8 << 20;
constexpr std::size_t most_threads = 16;
constexpr std::int64_t most_copied = 8192;  // elements

/// What an array costs besides its elements, in elements.
constexpr double overhead = 10'000;

}  // namespace

ArchiveParts::ArchiveParts(std::span<const io::Archive> archives, std::vector<Group> groups)
    : archives_(archives), groups_(std::move(groups)) {
  constexpr std::int64_t surely_one_block = thread_bytes / 16;
  blocks_.reserve(groups_.size());
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    const Shape& shape = groups_[group].front()->shape;
    const std::size_t first = blocks_.size();
    bool is_sequential = false;
    if (detail::element_count(shape) <= surely_one_block) {
      blocks_.push_back({shape, position_of(0, shape), shape});
    } else {
      const std::vector<io::Reader> files = open(group);
      std::ranges::copy(blocks_of(files, thread_bytes), std::back_inserter(blocks_));
      is_sequential = std::ranges::any_of(files, &io::Reader::is_sequential);
    }
    firsts_.push_back(blocks_.size());
    const std::size_t step = is_sequential ? blocks_.size() - first : 1;
    for (std::size_t at = first; at < blocks_.size(); at += step)
      tasks_.push_back({group,
                        at,
                        at + step,
                        detail::element_count(blocks_[at].extent),
                        {groups_[group].front()->dtype, groups_[group].back()->dtype}});
  }
  // Long tasks come first. Like ones are neighbours, so that a thread keeps its report's graph.
  std::ranges::stable_sort(tasks_, std::greater(), [](const Task& task) {
    return std::tuple(task.end - task.first, task.elements, task.types);
  });
}

std::vector<io::Reader> ArchiveParts::open(std::size_t group) const {
  std::vector<io::Reader> files;
  files.reserve(archives_.size());
  for (std::size_t i = 0; i < archives_.size(); ++i)
    files.push_back(archives_[i].open(*groups_[group][i]));
  return files;
}

void ArchiveParts::for_each(const Device& device, std::string_view label,
                            const Visit& visit) const {
  const auto cost_of = [](const Block& block) {
    return static_cast<double>(detail::element_count(block.extent)) + overhead;
  };
  double total = 0;
  for (const Block& block : blocks_) total += cost_of(block);
  ProgressBar bar(label, total);

  const auto run = [&](const Task& task) {
    const std::vector<io::Reader> files = open(task.group);
    for (std::size_t number = task.first; number < task.end; ++number) {
      const Block& block = blocks_[number];
      bar.begin(cost_of(block));
      MappedInputs mapped;
      std::vector<AnyArray> arrays;
      arrays.reserve(files.size());
      for (const io::Reader& file : files) {
        // A copy needs no watch for a file that shrinks, which would cost as much as reading it.
        const bool is_small = task.elements <= most_copied;
        arrays.push_back(on_device(device, is_small ? file.read(block.start, block.extent)
                                                    : mapped.add(file, block.start, block.extent)));
      }
      visit(task.group, number - firsts_[task.group], block, arrays);
      mapped.check();
    }
  };
  std::atomic<std::size_t> next = 0;
  const auto threads = static_cast<std::ptrdiff_t>(std::min(tasks_.size(), most_threads));
  detail::parallel_for(threads, [&](std::ptrdiff_t /*thread*/) {
    try {
      for (std::size_t i = next++; i < tasks_.size(); i = next++) run(tasks_[i]);
    } catch (...) {
      next = tasks_.size();
      throw;
    }
  });
}

}  // namespace lanefold::cli
