#include "backends/cpu/scan/column_scan.hpp"

#include <cstring>

#include "backends/cpu/interpreter/map_kernels.hpp"

namespace lanefold::cpu {
namespace {

using detail::Prim;

// The memory's five rooms.
constexpr std::size_t carries = 0;
constexpr std::size_t terms = 1;
constexpr std::size_t next_carries = 2;
constexpr std::size_t results = 3;
constexpr std::size_t excesses = 4;

}  // namespace

ColumnScan::ColumnScan(const detail::Pass& pass, std::size_t width)
    : prefix_(*pass.prefix), long_(find_long_scan_kernels(pass)) {
  const DType carry = pass.body.code[prefix_.init].type;
  const DType term = pass.body.code[prefix_.term].type;
  carry_bytes_ = itemsize(carry);
  room_ = detail::round_up(width + tile_padding, tile_padding) * carry_bytes_;
  widen_ = term == carry ? nullptr : find_map_kernel(Prim::cast, carry, term);
  combine_ = find_map_kernel(detail::prim_of(prefix_.op), carry, carry);
  narrow_ = find_map_kernel(Prim::cast, prefix_.targets.front().operand.type, carry);
  move_ = find_move_kernels(carry_bytes_).move;
}

void ColumnScan::start(std::byte* memory, const Input* values, std::size_t n) const {
  if (long_ == nullptr) return move_(memory + carries * room_, 1, values[prefix_.init].data, 0, n);
  const scalar::lf_long_carry init = long_->of(*values[prefix_.init].at<double>(0));
  move_(memory + carries * room_, 1, &init.value, 0, n);
  move_(memory + excesses * room_, 1, &init.excess, 0, n);
}

void ColumnScan::add(std::byte* memory, const Input* values, std::size_t segment,
                     std::size_t n) const {
  std::byte* own = memory + carries * room_ + segment * carry_bytes_;
  std::array in{Input::of_tile(own), values[prefix_.term]};
  if (widen_ != nullptr) {
    widen_(memory + terms * room_, &in[1], n);
    in[1] = Input::of_tile(memory + terms * room_);
  }
  // Not in place: the kernel's padding would reach the carries of other segments.
  std::byte* next = memory + next_carries * room_;
  if (long_ != nullptr) {
    const auto reals = [](std::byte* room) { return reinterpret_cast<double*>(room); };
    in[1].prefetch_for(0, n);
    const auto step = prefix_.exclusive ? long_->exclusive_step : long_->inclusive_step;
    step({reals(own), reals(memory + excesses * room_) + segment}, in[1].at<double>(0), reals(next),
         n);
    const Input result = Input::of_tile(next);
    return narrow_(memory + results * room_, &result, n);
  }
  combine_(next, in.data(), n);
  const Input result = Input::of_tile(prefix_.exclusive ? own : next);
  narrow_(memory + results * room_, &result, n);
  std::memcpy(own, next, n * carry_bytes_);
}

const std::byte* ColumnScan::results_in(const std::byte* memory) const {
  return memory + results * room_;
}

}  // namespace lanefold::cpu
