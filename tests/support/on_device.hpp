// One test body for every back end.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "lanefold/lanefold.hpp"

namespace lanefold::test {

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  template <class T>
  Array<T> upload(const std::vector<T>& values) const {
    return copy_to(device, view(values));
  }

  Device device;
};

template <detail::Typed E>
std::vector<typename E::value_type> download(const E& expr) {
  const auto host = read(Expr<typename E::value_type>(expr));
  return {host.begin(), host.end()};
}

/// Expects an Error with this code, whose message has each of the fragments.
void expect_error(const std::function<void()>& call, ErrorCode code,
                  const std::vector<std::string>& fragments);

/// What the counters rose by during `call`.
Counters counted(const std::function<void()>& call);

}  // namespace lanefold::test

/// Declares a suite whose tests run as Suite.Name/cpu and Suite.Name/cuda.
#define LANEFOLD_DEVICE_SUITE(Suite)                                \
  class Suite : public ::lanefold::test::OnDevice {};               \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& each) { return each.param; })
