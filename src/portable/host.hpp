// The sinks' states and the finishing step, as the host compiles them.
#pragma once

#include "portable/scalar/host.hpp"

// Some processors have no fused multiply-add.
#define LF_MUL_ADD(a, b, c) ((a) * (b) + (c))

// The functions of a description have the same parameters in every sink.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
namespace lanefold::scalar {

// clang-format off
#include "portable/carries.h"
#include "portable/exact.h"
#include "portable/finish.h"
#include "portable/states.h"
#include "sink_states.inc"
// clang-format on

}  // namespace lanefold::scalar
#pragma GCC diagnostic pop
