// LANEFOLD_ISA is only an upper limit, so a test of an instruction set that the processor lacks
// would pass on a lesser one. A program that links this file exits as skipped instead.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "lanefold/device.hpp"

namespace {

class IsaGuard : public testing::Environment {
 public:
  void SetUp() override {
    const char* wanted = std::getenv("LANEFOLD_ISA");
    if (wanted == nullptr) return;
    const std::string description = lanefold::Device().description();
    if (description.find(std::string(wanted) + " vectors") != std::string::npos) return;
    std::cout << "Skipped: the processor lacks " << wanted << ": " << description << '\n';
    std::exit(77);
  }
};

[[maybe_unused]] const auto* const guard = testing::AddGlobalTestEnvironment(new IsaGuard);

}  // namespace
