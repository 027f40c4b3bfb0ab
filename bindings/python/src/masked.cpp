#include "masked.hpp"

#include <algorithm>
#include <vector>

#include "exchange.hpp"

namespace lanefold::python {
namespace {

using registry::Option;
using registry::Parameter;

Import without_masks{"lanefold._masked", "without_masks"};

}  // namespace

nb::object move_masks_to_option(std::span<const Parameter> parameters,
                                std::span<nb::handle> arguments) {
  if (std::ranges::none_of(arguments, is_numpy_subclass)) return {};
  const auto option = std::ranges::find(parameters, Option::mask, &Parameter::option);
  if (option == parameters.end()) return {};
  nb::handle& mask = arguments[option - parameters.begin()];

  std::vector<nb::handle*> places;
  nb::list arrays;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].option && parameters[i].option != Option::weights) continue;
    places.push_back(&arguments[i]);
    arrays.append(arguments[i]);
  }
  const nb::object answer = without_masks(arrays, mask.is(Py_Ellipsis) ? nb::none() : mask);
  const nb::list plain(answer[0]);
  for (std::size_t i = 0; i < places.size(); ++i) *places[i] = plain[i];
  mask = nb::object(answer[1]);
  return answer;
}

}  // namespace lanefold::python
