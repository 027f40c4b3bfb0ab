// The sinks' states and the finishing step, as the host compiles them.
#pragma once

#include "core/scalar/host.hpp"

// Some processors have no fused multiply-add.
#define LF_MUL_ADD(a, b, c) ((a) * (b) + (c))

// The functions of a description have the same parameters in every sink.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
namespace lanefold::scalar {

// clang-format off
#include "fold/carries.h"
#include "fold/exact.h"
#include "fold/finish.h"
#include "fold/states.h"
#include "sink_states.inc"
// clang-format on

}  // namespace lanefold::scalar
#pragma GCC diagnostic pop
