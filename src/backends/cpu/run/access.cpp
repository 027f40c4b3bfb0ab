#include "backends/cpu/run/access.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/tuning.hpp"

namespace lanefold::cpu {

OperandAccess::OperandAccess(const Shape& shape, const detail::Operand& operand, int row_rank)
    : shape_(&shape),
      operand_(&operand),
      parts_(detail::is_pair(operand.type) ? 2 : 1),
      bytes_(static_cast<std::int64_t>(itemsize(detail::part_of(operand.type)))),
      unit_(parts_ * bytes_),
      step_(shape.rank() == 0 ? 1 : operand.strides[shape.rank() - 1]),
      contiguous_(detail::Layout{shape, operand.strides}.is_contiguous()),
      kernels_(find_move_kernels(static_cast<std::size_t>(bytes_))) {
  int axis = shape.rank() - 1;
  for (; axis >= 0 && axis >= shape.rank() - row_rank; row_ *= shape[axis--])
    is_even_ = is_even_ && operand.strides[axis] == step_ * row_;
  if (axis >= 0) row_step_ = operand.strides[axis] * unit_;
}

OperandAccess OperandAccess::as_records(int parts) const {
  OperandAccess records = *this;
  records.parts_ = parts;
  records.spacing_ = step_;
  records.contiguous_ = OperandAccess(*shape_, *operand_, shape_->rank()).is_even_;
  return records;
}

template <class Visit>
void OperandAccess::for_each_run(std::int64_t first, std::size_t n, const Visit& visit) const {
  const Shape& shape = *shape_;
  const Strides& strides = operand_->strides;
  const int last = shape.rank() - 1;
  if (contiguous_) return visit(Run{first * spacing_, spacing_, 0, 1, n});
  if (last == 0) return visit(Run{first * step_, step_, 0, 1, n});

  Dims index = shape;
  std::int64_t offset = 0;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = first % shape[axis];
    first /= shape[axis];
    offset += index[axis] * strides[axis];
  }
  const std::int64_t width = shape[last];
  for (std::int64_t done = 0;;) {
    const std::int64_t left = static_cast<std::int64_t>(n) - done;
    const std::int64_t rows = index[last] == 0 && width < tuning::short_row
                                  ? std::min(left / width, shape[last - 1] - index[last - 1])
                                  : 0;
    if (rows > width) {
      for (std::int64_t column = 0; column < width; ++column) {
        visit(Run{offset + column * step_, strides[last - 1], done + column, width,
                  static_cast<std::size_t>(rows)});
      }
      done += rows * width;
      index[last - 1] += rows - 1;
      offset += (rows - 1) * strides[last - 1];
    } else {
      const std::int64_t length = std::min(left, width - index[last]);
      visit(Run{offset, step_, done, 1, static_cast<std::size_t>(length)});
      done += length;
    }
    if (done == static_cast<std::int64_t>(n)) return;
    offset -= std::exchange(index[last], 0) * step_;
    int axis = last - 1;
    for (; index[axis] + 1 == shape[axis]; --axis)
      offset -= std::exchange(index[axis], 0) * strides[axis];
    ++index[axis];
    offset += strides[axis];
  }
}

std::byte* OperandAccess::direct_in_row(std::byte* base, std::int64_t first, std::size_t n) const {
  if (!has_adjacent_rows() || first % row_ + static_cast<std::int64_t>(n) > row_) return nullptr;
  return address(base, first);
}

void OperandAccess::move_whole(std::byte* to, std::int64_t to_step, const std::byte* from,
                               std::int64_t from_step, std::size_t n) const {
  const std::int64_t numbers = unit_ / bytes_;
  if (to_step == spacing_ && from_step == spacing_ && n > 0)
    return kernels_.move(to, 1, from, 1, (n - 1) * spacing_ * numbers + parts_);
  for (std::int64_t part = 0; part < parts_; ++part) {
    kernels_.move(to + part * bytes_, to_step * numbers, from + part * bytes_, from_step * numbers,
                  n);
  }
}

/// Takes as many whole rows at once as it can, and then as many planes of those.
template <class Visit>
void OperandAccess::for_each_box(std::int64_t first, std::int64_t n, const Visit& visit) const {
  const Shape& shape = *shape_;
  std::int64_t place = 0;
  while (n > 0) {
    std::array<std::int64_t, 3> counts{1, 1, 1};
    std::array<std::int64_t, 3> steps{};
    std::int64_t taken = 1;
    for (int level = 0; level < std::min(shape.rank(), 3); ++level) {
      const int axis = shape.rank() - 1 - level;
      counts[level] = std::min(n / taken, shape[axis] - first / taken % shape[axis]);
      steps[level] = operand_->strides[axis] * unit_;
      taken *= counts[level];
      if (counts[level] < shape[axis]) break;
    }
    visit(offset_of(shape, operand_->strides, first) * unit_, place, counts[0] * unit_,
          Spaced{counts[1], steps[1]}, Spaced{counts[2], steps[2]});
    first += taken;
    n -= taken;
    place += taken * unit_;
  }
}

void OperandAccess::gather(const std::byte* base, int part, std::int64_t first, std::size_t n,
                           std::byte* tile) const {
  if (step_ == 1 && !contiguous_ && (parts_ == 1 || part == all_parts)) {
    return for_each_box(first, static_cast<std::int64_t>(n),
                        [&](std::int64_t offset, std::int64_t place, auto... box) {
                          kernels_.pack_rows(tile + place, base + offset, box...);
                        });
  }
  for_each_run(first, n, [&](const Run& run) {
    const std::byte* from = base + run.offset * unit_;
    if (part == all_parts) {
      return move_whole(tile + run.place * spacing_ * unit_, run.spacing * spacing_, from, run.step,
                        run.length);
    }
    kernels_.move(tile + run.place * bytes_, run.spacing, from + part * bytes_, run.step * parts_,
                  run.length);
  });
}

void OperandAccess::offsets(std::int64_t first, std::size_t n, std::byte* tile) const {
  for_each_run(first, n, [tile](Run run) {
    std::int64_t* out = reinterpret_cast<std::int64_t*>(tile) + run.place;
    // The compiler leaves a loop of unknown length without vectors.
    using Two [[gnu::vector_size(16)]] = std::uint64_t;
    const auto step = static_cast<std::uint64_t>(run.step);
    Two next = Two{0, step} + static_cast<std::uint64_t>(run.offset);
    std::size_t i = 0;
    for (; run.spacing == 1 && i + 4 <= run.length; i += 4, next += 4 * step) {
      const std::array<Two, 2> four{next, next + 2 * step};
      std::memcpy(out + i, four.data(), sizeof four);
    }
    for (; i < run.length; ++i)
      out[i * run.spacing] = run.offset + static_cast<std::int64_t>(i) * run.step;
  });
}

void OperandAccess::scatter(std::byte* base, std::int64_t first, std::size_t n, const void* re,
                            const void* im, bool past_cache) const {
  if (step_ == 1 && !contiguous_ && im == nullptr) {
    return for_each_box(first, static_cast<std::int64_t>(n),
                        [&](std::int64_t offset, std::int64_t place, auto... box) {
                          kernels_.unpack_rows(base + offset,
                                               static_cast<const std::byte*>(re) + place, box...);
                        });
  }
  for_each_run(first, n, [&](const Run& run) {
    std::byte* to = base + run.offset * unit_;
    if (im == nullptr) {
      const std::byte* from = static_cast<const std::byte*>(re) + run.place * unit_;
      if (past_cache && contiguous_) return kernels_.stream(to, from, run.length * unit_);
      return move_whole(to, run.step, from, run.spacing, run.length);
    }
    const auto from = [&](const void* part) {
      return static_cast<const std::byte*>(part) + run.place * bytes_;
    };
    if (run.step == 1 && run.spacing == 1)
      return kernels_.interleave(to, from(re), from(im), run.length);
    kernels_.move(to, 2 * run.step, from(re), run.spacing, run.length);
    kernels_.move(to + bytes_, 2 * run.step, from(im), run.spacing, run.length);
  });
}

}  // namespace lanefold::cpu
