# lanefold_precompile(TARGET [HEADER...]): parses the common standard headers, and any others that
# are given, once for all of a target's sources. That saves about a second for each.
# The project's own headers stay out, so that a change to one rebuilds only what includes it.
function(lanefold_precompile target)
  target_precompile_headers(
    ${target} PRIVATE <algorithm> <array> <atomic> <cmath> <complex> <functional> <map> <memory>
    <mutex> <numeric> <optional> <span> <string> <unordered_map> <vector> ${ARGN})
endfunction()
