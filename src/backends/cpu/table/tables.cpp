#include "backends/cpu/table/tables.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {
namespace {

std::int64_t* counters_of(const detail::Pass& pass, const detail::Table& table,
                          const detail::Arguments& arguments) {
  return reinterpret_cast<std::int64_t*>(arguments.address(pass.body.operands[table.target]));
}

}  // namespace

Tables::Tables(const detail::Pass& pass, std::size_t threads) : pass_(pass), threads_(threads) {
  const std::int64_t each = pass.count() / static_cast<std::int64_t>(threads);
  for (const detail::Table& table : pass.tables) {
    int bits = table.size <= std::min(each, tuning::most_own_counters) ? 0 : -1;
    while (bits >= 0 && bits < tuning::most_copy_bits &&
           table.size << (bits + 1) <= std::min(each, tuning::cached_counters))
      ++bits;
    steps_.push_back(
        {find_table_kernel(table.kind, pass.body.code[table.value].type), bits, thread_bytes_});
    if (bits >= 0)
      thread_bytes_ += detail::round_up(((table.size + 1) << bits) * sizeof(std::uint32_t), 128);
  }
}

Readers Tables::readers() const {
  Readers all;
  for (const detail::Table& table : pass_.tables)
    all += {{table.value, table.parameters[0], table.parameters[1], table.row}, {table.value}, 1};
  return all;
}

Tables::Run::Run(const Tables& tables, const detail::Arguments& arguments, std::byte* scratch)
    : tables_(tables), arguments_(arguments), scratch_(scratch) {
  for (const detail::Table& table : tables.pass_.tables)
    std::fill_n(counters_of(tables.pass_, table, arguments), table.size, 0);
}

TableMemory Tables::ThreadCounts::memory_of(std::size_t table) const {
  const Tables& tables = run_.tables_;
  const Counter& step = tables.steps_[table];
  return {step.copy_bits < 0 ? nullptr : reinterpret_cast<std::uint32_t*>(own_ + step.home),
          step.copy_bits, counters_of(tables.pass_, tables.pass_.tables[table], run_.arguments_)};
}

void Tables::ThreadCounts::count(const Input* values, std::size_t n) {
  const Tables& tables = run_.tables_;
  if (pending_ == 0 && tables.thread_bytes_ > 0) {
    if (own_ == nullptr) own_ = run_.scratch_ + run_.threads_++ * tables.thread_bytes_;
    std::memset(own_, 0, tables.thread_bytes_);
  }
  for (std::size_t i = 0; i < tables.steps_.size(); ++i)
    tables.steps_[i].kernel(tables.pass_.tables[i], values, n, memory_of(i));
  // A thread's counters have 32 bits.
  pending_ += static_cast<std::int64_t>(n);
  if (pending_ >> 31 != 0) flush();
}

void Tables::ThreadCounts::flush() {
  if (pending_ == 0) return;
  pending_ = 0;
  for (std::size_t i = 0; i < run_.tables_.steps_.size(); ++i) {
    const auto [own, bits, shared] = memory_of(i);
    for (std::int64_t slot = 0; own != nullptr && slot < run_.tables_.pass_.tables[i].size;
         ++slot) {
      const std::int64_t sum =
          std::accumulate(own + (slot << bits), own + ((slot + 1) << bits), std::int64_t{0});
      if (sum != 0) std::atomic_ref(shared[slot]).fetch_add(sum, std::memory_order_relaxed);
    }
  }
}

}  // namespace lanefold::cpu
