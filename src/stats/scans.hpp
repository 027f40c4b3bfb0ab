// Scans and selections as graphs.
#pragma once

#include <optional>

#include "ir/graph.hpp"

namespace lanefold::detail {

/// `init` may be null.
Ref scan(const Ref& given, Op op, bool exclusive, const Ref& init, std::optional<DType> asked,
         const std::optional<Dims>& axis);

/// A node with the shape that it would have if everything were kept. It can only be an output.
Ref selection(const Ref& given, const Ref& mask);

/// The length of a selection's first axis, as an int64.
Ref selected_length(const Ref& selection);

/// The same without the selection, if that keeps long rows by a mask that is far cheaper than they
/// are. Otherwise null.
Ref cheaply_selected_length(const Ref& selection);

/// A selection's mask, without the repeats of broadcasting.
Ref mask_of(const Ref& selection);

/// About `wanted` evenly spread elements of `mask`, or all of a small one. Null if they would take
/// an earlier pass, as when the mask depends on a statistic.
Ref sample_of(Ref mask, std::int64_t wanted);

/// `convert`, for what is stored. Where it can, it gives a scan or a selection that writes `type`
/// itself, so that no temporary is needed.
Ref convert_output(const Ref& x, DType type);

}  // namespace lanefold::detail
