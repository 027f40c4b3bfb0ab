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

/// Keeps a GPU's stream busy for some milliseconds.
void occupy(const Stream& stream);

}  // namespace lanefold::test

/// Runs the tests of a suite on each of the named devices.
#define LANEFOLD_RUN_ON(Suite, ...)                               \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), \
                           [](const auto& each) { return each.param; })

/// Declares a suite whose tests run as Suite.Name/cpu, Suite.Name/cuda and Suite.Name/opencl.
#define LANEFOLD_DEVICE_SUITE(Suite)                  \
  class Suite : public ::lanefold::test::OnDevice {}; \
  LANEFOLD_RUN_ON(Suite, "cpu", "cuda", "opencl")
