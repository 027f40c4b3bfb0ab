// The fold states and the finishing step, as the host compiles them.
#pragma once

#include "core/scalar/host.hpp"

namespace lanefold::scalar {

#include "fold/carries.h"
#include "fold/exact.h"
#include "fold/finish.h"
#include "fold/states.h"

}  // namespace lanefold::scalar
