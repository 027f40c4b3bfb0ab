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
    fail(ErrorCode::driver, "a message from another rank ends early");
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
