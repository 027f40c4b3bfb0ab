#include "runtime/numbers.hpp"

#include <algorithm>

#include "ir/interrupt.hpp"
#include "runtime/readback.hpp"

namespace lanefold::detail {
namespace {

bool is_known(const Ref& scalar) {
  return scalar->prim == Prim::literal || scalar->prim == Prim::constant;
}

bool is_array(const Ref& x) { return x->prim == Prim::array; }

/// A request reads such operands once.
bool start_together(std::span<const Ref> arrays) {
  return as_array(*arrays.front()).data == as_array(*arrays.back()).data;
}

/// Their stand-ins would be read as one, and only one owner would order the read.
bool differ_only_in_owner(std::span<const Ref> arrays) {
  return start_together(arrays) &&
         as_array(*arrays.front()).buffer != as_array(*arrays.back()).buffer;
}

}  // namespace

std::vector<Number> read_numbers(const Stream* stream, std::span<const Ref> scalars) {
  NumberReader& reader = per_call<NumberReader>();
  reader.prepare(scalars);
  return reader.run(stream, scalars);
}

std::vector<Number> NumberReader::read(const Stream& stream, Formula formula,
                                       std::span<const Ref> operands, Settings settings) {
  if (!std::ranges::all_of(operands, is_array) || differ_only_in_owner(operands))
    return read_numbers(&stream, formula(operands, settings));

  if (!fits(operands, settings)) {
    stand_ins_.clear();
    borrowed_.clear();
    std::vector<Ref> stand_ins;
    for (const Ref& operand : operands) {
      const ArrayNode& x = as_array(*operand);
      stand_ins.push_back(make_array(x.place, x.type, x.data, x.layout, false, nullptr, nullptr));
    }
    scalars_ = formula(stand_ins, settings);
    prepare(scalars_);
    for (std::size_t slot = 0; slot < request_.slots.size(); ++slot) {
      const Node* root = request_.slots[slot].node;
      while (root != nullptr && root->args[0] != nullptr) root = root->args[0];
      for (std::size_t i = 0; i < stand_ins.size(); ++i) {
        if (stand_ins[i].get() == root)
          borrowed_.push_back({slot, i, request_.addresses[slot] - as_array(*operands[i]).data});
      }
    }
    settings_ = settings;
    stand_ins_ = std::move(stand_ins);
  }
  for (const auto [slot, operand, offset] : borrowed_) {
    const ArrayNode& x = as_array(*operands[operand]);
    request_.addresses[slot] = x.data + offset;
    request_.slots[slot].node = &x;
  }
  return run(&stream, scalars_);
}

bool NumberReader::fits(std::span<const Ref> operands, Settings settings) const {
  const auto alike = [](const Ref& a, const Ref& b) {
    return a->type == b->type && a->place == b->place &&
           same_steps(as_array(*a).layout, as_array(*b).layout);
  };
  return std::ranges::equal(operands, stand_ins_, alike) && settings == settings_ &&
         start_together(operands) == start_together(stand_ins_);
}

void NumberReader::prepare(std::span<const Ref> scalars) {
  static constexpr Layout no_axes;
  executable_ = nullptr;
  request_.clear();
  for (const Ref& scalar : scalars) {
    if (!is_known(scalar))
      request_.add("read", *scalar, {scalar->type, &no_axes, nullptr}, nullptr);
  }
}

std::vector<Number> NumberReader::run(const Stream* stream, std::span<const Ref> scalars) {
  StreamState& chosen = choose_stream("read", stream, request_.place);
  if (!executable_ || request_.place == nullptr)
    executable_ = Executable::find(request_, chosen.backend);
  ScalarReadback readback(chosen, request_.outputs.size());
  for (std::size_t i = 0; i < request_.outputs.size(); ++i)
    request_.addresses[request_.outputs[i].slot] = readback.target(i);
  executable_->run(request_, chosen);
  readback.wait();

  std::vector<Number> numbers;
  numbers.reserve(scalars.size());
  std::size_t next = 0;
  for (const Ref& scalar : scalars) {
    const void* bits = is_known(scalar) ? as_scalar(*scalar).bits.data() : readback.arrived(next++);
    numbers.push_back(Number::load(scalar->type, bits));
  }
  return numbers;
}

}  // namespace lanefold::detail
