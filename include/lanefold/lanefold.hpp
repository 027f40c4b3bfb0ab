// The whole C++ interface.
#pragma once

#include "lanefold/accumulator.hpp"
#include "lanefold/array.hpp"
#include "lanefold/base/counters.hpp"
#include "lanefold/base/error.hpp"
#include "lanefold/device.hpp"
#include "lanefold/elementwise.hpp"
#include "lanefold/expr.hpp"
#include "lanefold/histogram.hpp"
#include "lanefold/mistakes.hpp"
#include "lanefold/plan.hpp"
#include "lanefold/reports.hpp"
#include "lanefold/scan.hpp"
#include "lanefold/selection.hpp"
#include "lanefold/statistics.hpp"
#include "lanefold/stream.hpp"
#include "lanefold/verbs.hpp"
