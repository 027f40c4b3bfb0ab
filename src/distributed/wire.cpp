#include "distributed/wire.hpp"

#include <cstring>

#include "ir/fail.hpp"
#include "runtime/access.hpp"

namespace lanefold::detail {
namespace {

std::size_t words_for(std::size_t bytes) {
  return (bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t);
}

}  // namespace

const void* Wire::take(std::size_t bytes) {
  if (words_for(bytes) > source_->size() - taken_)
    fail(ErrorCode::driver, "the states of an accumulator end early");
  return source_->data() + std::exchange(taken_, taken_ + words_for(bytes));
}

void Wire::pass_bytes(void* data, std::size_t bytes) {
  if (bytes == 0) return;
  if (source_) {
    std::memcpy(data, take(bytes), bytes);
    return;
  }
  const std::size_t start = written_.size();
  written_.resize(start + words_for(bytes));
  std::memcpy(&written_[start], data, bytes);
}

std::size_t Wire::pass_length(std::size_t length) {
  pass(length);
  return length;
}

template <class Row>
void Wire::pass_row(Row& row, std::size_t rows, std::string_view (*name_of)(Row)) {
  if (!by_name_) return pass_bytes(&row, sizeof row);
  std::string text(name_of(row));
  pass(text);
  if (!source_) return;
  for (std::size_t i = 0; i < rows; ++i) {
    row = static_cast<Row>(i);
    if (name_of(row) == text) return;
  }
  fail(ErrorCode::invalid_argument, "the accumulator uses '", text,
       "', which this release of lanefold lacks");
}

void Wire::pass(Prim& prim) { pass_row(prim, all_ops.size() + own_categories.size(), prim_name); }
void Wire::pass(DType& type) { pass_row<DType>(type, type_table.size(), name); }
void Wire::pass(Stat& stat) { pass_row<Stat>(stat, all_stats.size(), name); }

void Wire::pass(std::map<int, Carried>& states) {
  std::vector<int> steps;
  steps.reserve(states.size());
  for (const auto& each : states) steps.push_back(each.first);
  pass(steps);
  for (const int step : steps) {
    // This stops compiling if a state gets another member.
    auto& [kind, note, length, words, along, descending] = states[step];
    (*this)(kind, note, length, words, along, descending);
  }
}

void Wire::pass(std::string& text) {
  text.resize(pass_length(text.size()));
  pass_bytes(text.data(), text.size());
}

void Wire::pass(Dims& dims) {
  std::vector<std::int64_t> values(dims.begin(), dims.end());
  pass(values);
  dims = Dims(values);
}

void Wire::pass(Ref& array) {
  DType type = array ? array->type : DType{};
  Shape shape = array ? array->shape : Shape{};
  (*this)(type, shape);
  const std::size_t bytes = static_cast<std::size_t>(element_count(shape)) * itemsize(type);
  if (source_) {
    array = Access::node(AnyArray::borrow(take(bytes), type, shape, {}, {}, source_));
  } else {
    pass_bytes(as_array(*array).data, bytes);
  }
}

}  // namespace lanefold::detail
