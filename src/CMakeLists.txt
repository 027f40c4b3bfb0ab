lanefold_require(hwy libhwy-dev 1.0.3 CONFIG)
find_package(Threads REQUIRED)

include(${PROJECT_SOURCE_DIR}/cmake/sinks.cmake)
lanefold_generate_sinks(${CMAKE_CURRENT_BINARY_DIR}/generated)

# How everything inside the library is compiled. Contraction is off so that fusion never changes a
# value; the other two flags let loops vectorise and change no result.
add_library(lanefold_options INTERFACE)
target_include_directories(lanefold_options INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${CMAKE_CURRENT_SOURCE_DIR}
                                                      ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_options(lanefold_options INTERFACE -ffp-contract=off -fno-math-errno
                                                  -fno-trapping-math -fno-semantic-interposition)
target_link_libraries(lanefold_options INTERFACE hwy::hwy lanefold_warnings)

add_subdirectory(backends/cpu/math)

# Compiled once per instruction set. The loops over shared scalar code rely on the vectoriser.
set(kernel_sources
    backends/cpu/fold/column_kernels.cpp
    backends/cpu/fold/exact_kernels.cpp
    backends/cpu/fold/product_kernels.cpp
    backends/cpu/fold/row_sums.cpp
    backends/cpu/fold/search_kernels.cpp
    backends/cpu/interpreter/cast_kernels.cpp
    backends/cpu/interpreter/map_kernels.cpp
    backends/cpu/interpreter/memory_kernels.cpp
    backends/cpu/run/move_kernels.cpp
    backends/cpu/scan/long_scan_kernels.cpp
    backends/cpu/scan/position_kernels.cpp
    backends/cpu/scan/prefix_kernels.cpp
    backends/cpu/sort/key_kernels.cpp
    backends/cpu/sort/sort_kernels.cpp
    backends/cpu/table/table_kernels.cpp
    backends/cpu/windows/part_kernels.cpp
    backends/cpu/windows/sum_kernels.cpp)
# GCC keeps a block's accumulators in registers only if it unrolls the loop over them.
set(vectorising -ftree-vectorize -fno-strict-aliasing $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>)
# With a precompiled header, GCC takes that header's optimisation flags and drops these.
set_source_files_properties(${kernel_sources} backends/cpu/run/access.cpp backends/cpu/fold/exact_singles.cpp PROPERTIES
                            COMPILE_OPTIONS "${vectorising}" SKIP_PRECOMPILE_HEADERS ON)

# An object library, so that tests can reach what the shared one hides.
add_library(
  lanefold_core OBJECT
  ir/reduction_axes.cpp
  ir/convert.cpp
  ir/counters.cpp
  ir/graph.cpp
  ir/indexing.cpp
  ir/interrupt.cpp
  ir/layout.cpp
  ir/lower.cpp
  ir/lower_complex.cpp
  ir/lower_integers.cpp
  ir/lower_pairs.cpp
  ir/number.cpp
  ir/overlap.cpp
  ir/views.cpp
  planner/axes.cpp
  planner/batches.cpp
  planner/checks.cpp
  planner/clusters.cpp
  planner/explain.cpp
  planner/finite.cpp
  planner/groupings.cpp
  planner/item_builder.cpp
  planner/orderings.cpp
  planner/pieces.cpp
  planner/placement.cpp
  planner/planner.cpp
  planner/rare.cpp
  planner/request.cpp
  planner/row_selection.cpp
  planner/short_axes.cpp
  planner/simplify.cpp
  planner/sliding.cpp
  planner/temporaries.cpp
  planner/unroll.cpp
  ${kernel_sources}
  backends/cpu/backend.cpp
  backends/cpu/fold/columns.cpp
  backends/cpu/fold/exact_adder.cpp
  backends/cpu/fold/exact_singles.cpp
  backends/cpu/fold/fold_recipes.cpp
  backends/cpu/fold/fold_reductions.cpp
  backends/cpu/fold/folder.cpp
  backends/cpu/fold/row_stack.cpp
  backends/cpu/fold/state_kernels.cpp
  backends/cpu/groups/group_runner.cpp
  backends/cpu/groups/grouped_columns.cpp
  backends/cpu/groups/grouped_rows.cpp
  backends/cpu/groups/grouped_tables.cpp
  backends/cpu/groups/slot_kernels.cpp
  backends/cpu/interpreter/wide_kernels.cpp
  backends/cpu/isa.cpp
  backends/cpu/jit/arithmetic.cpp
  backends/cpu/jit/builder.cpp
  backends/cpu/jit/code_memory.cpp
  backends/cpu/jit/conversions.cpp
  backends/cpu/jit/elements.cpp
  backends/cpu/jit/loop.cpp
  backends/cpu/jit/lowering.cpp
  backends/cpu/jit/reducer.cpp
  backends/cpu/jit/registers.cpp
  backends/cpu/quota.cpp
  backends/cpu/rows/block_memory.cpp
  backends/cpu/rows/fetched_sums.cpp
  backends/cpu/rows/folded_rows.cpp
  backends/cpu/rows/phases.cpp
  backends/cpu/rows/plain_folds.cpp
  backends/cpu/rows/reduced_rows.cpp
  backends/cpu/rows/row_runner.cpp
  backends/cpu/rows/short_integers.cpp
  backends/cpu/rows/unrolled_rows.cpp
  backends/cpu/run/access.cpp
  backends/cpu/run/across_runner.cpp
  backends/cpu/run/batch_runner.cpp
  backends/cpu/run/concurrent_runner.cpp
  backends/cpu/run/body.cpp
  backends/cpu/run/finite_form.cpp
  backends/cpu/run/pass_runner.cpp
  backends/cpu/run/prefetch_plan.cpp
  backends/cpu/run/row_fetch.cpp
  backends/cpu/run/segment_layout.cpp
  backends/cpu/run/segment_runner.cpp
  backends/cpu/run/stager.cpp
  backends/cpu/run/steps.cpp
  backends/cpu/run/tile_layout.cpp
  backends/cpu/run/tile_program.cpp
  backends/cpu/run/tile_transposer.cpp
  backends/cpu/run/tiling.cpp
  backends/cpu/run/transposed_writer.cpp
  backends/cpu/scan/column_scan.cpp
  backends/cpu/scan/column_writer.cpp
  backends/cpu/scan/prefix_runner.cpp
  backends/cpu/scan/row_selection.cpp
  backends/cpu/sort/first_keys.cpp
  backends/cpu/sort/inexact_keys.cpp
  backends/cpu/sort/key_reader.cpp
  backends/cpu/sort/list_writer.cpp
  backends/cpu/sort/long_quantiles.cpp
  backends/cpu/sort/long_sort.cpp
  backends/cpu/sort/order_runner.cpp
  backends/cpu/sort/quicksort.cpp
  backends/cpu/sort/rank_search.cpp
  backends/cpu/sort/short_segments.cpp
  backends/cpu/sort/stable_order.cpp
  backends/cpu/sort/sweeps.cpp
  backends/cpu/table/tables.cpp
  backends/cpu/threads.cpp
  backends/cpu/windows/level.cpp
  backends/cpu/windows/light_terms.cpp
  backends/cpu/windows/line_sums.cpp
  backends/cpu/windows/lines.cpp
  backends/cpu/windows/modest_windows.cpp
  backends/cpu/windows/sweep.cpp
  backends/cpu/windows/window_runner.cpp
  stats/unrounded.cpp
  stats/carried.cpp
  stats/crossings.cpp
  stats/digits.cpp
  stats/domain.cpp
  stats/groups.cpp
  stats/histogram.cpp
  stats/order.cpp
  stats/partial.cpp
  stats/reports.cpp
  stats/scans.cpp
  stats/signal.cpp
    stats/similarity.cpp
  stats/softmax.cpp
  stats/statistics.cpp
  stats/weights.cpp
  stats/windows.cpp
  runtime/accumulation.cpp
  runtime/accumulator.cpp
  runtime/array.cpp
  runtime/assignment.cpp
  runtime/binding.cpp
  runtime/buffer.cpp
  runtime/device.cpp
  runtime/executable.cpp
  runtime/expr.cpp
  runtime/faults.cpp
  runtime/histogram.cpp
  runtime/indexing.cpp
  runtime/numbers.cpp
  runtime/order.cpp
  runtime/parallel.cpp
  runtime/plan.cpp
  runtime/pool.cpp
  runtime/printing.cpp
  runtime/provenance.cpp
  runtime/repeated_update.cpp
  runtime/reports.cpp
  runtime/selection_room.cpp
  runtime/stream.cpp
  runtime/timeline.cpp
  runtime/traced.cpp
  runtime/verbs.cpp
  distributed/message.cpp
  distributed/protocol.cpp
  distributed/stored.cpp
  distributed/totals.cpp
  distributed/wire.cpp)
target_link_libraries(lanefold_core PUBLIC lanefold_options Threads::Threads)
lanefold_precompile(lanefold_core)
set_source_files_properties(
  runtime/binding.cpp runtime/device.cpp PROPERTIES COMPILE_DEFINITIONS
  "LANEFOLD_VERSION=\"${PROJECT_VERSION}\";LANEFOLD_WITH_CUDA=$<BOOL:${LANEFOLD_CUDA}>")
set_property(SOURCE runtime/device.cpp APPEND PROPERTY COMPILE_DEFINITIONS
             LANEFOLD_WITH_OPENCL=$<BOOL:${LANEFOLD_OPENCL}>)

set_source_files_properties(backends/cpu/jit/loop.cpp PROPERTIES COMPILE_DEFINITIONS
                            LANEFOLD_WITH_JIT=$<BOOL:${LANEFOLD_JIT}>)
if(LANEFOLD_JIT)
  lanefold_require(xbyak libxbyak-dev CONFIG)
  target_sources(lanefold_core PRIVATE backends/cpu/jit/assembler.cpp)
  target_link_libraries(lanefold_core PRIVATE xbyak::xbyak)
endif()

set(embedded_files "")
if(LANEFOLD_CUDA)
  list(APPEND embedded_files backends/cuda/digit_match.cuh backends/cuda/prefix.cuh backends/cuda/look_back.cuh backends/cuda/merge.cuh backends/cuda/prelude.cuh backends/cuda/row_merge.cuh backends/cuda/subgroup_scan.cuh)
  target_sources(lanefold_core PRIVATE backends/cuda/backend.cpp backends/cuda/batch_kernel.cpp backends/cuda/compiler.cpp backends/cuda/driver.cpp backends/cuda/gpu.cpp
                                       backends/cuda/nvrtc_search.cpp backends/cuda/pass_kernel.cpp backends/cuda/queue.cpp)
endif()

if(LANEFOLD_OPENCL)
  list(APPEND embedded_files
       backends/opencl/digit_match.cl
       backends/opencl/prefix.cl
       backends/opencl/math/bessel.cl
       backends/opencl/math/elementary.cl
       backends/opencl/math/error_function.cl
       backends/opencl/math/exponential.cl
       backends/opencl/math/polynomial.cl
       backends/opencl/merge.cl
       backends/opencl/prelude.cl
       backends/opencl/row_merge.cl
       backends/opencl/subgroup_scan.cl)
  target_sources(
    lanefold_core
    PRIVATE backends/opencl/api.cpp
            backends/opencl/batch_kernel.cpp
            backends/opencl/compiler.cpp
            backends/opencl/context.cpp
            backends/opencl/grid.cpp
            backends/opencl/hardware.cpp
            backends/opencl/interop.cpp
            backends/opencl/math_source.cpp
            backends/opencl/memory.cpp
            backends/opencl/pass_kernel.cpp
            backends/opencl/queue.cpp
            backends/opencl/variants.cpp
            runtime/opencl.cpp)
else()
  target_sources(lanefold_core PRIVATE runtime/no_opencl.cpp)
endif()

if(LANEFOLD_CUDA OR LANEFOLD_OPENCL)
  list(APPEND embedded_files
      portable/scalar/half.h
      portable/scalar/integer.h
      portable/scalar/ordered.h
      portable/scalar/real.h
      portable/scalar/wide.h
      portable/carries.h
      portable/exact.h
      portable/finish.h
      portable/order.h
      portable/parts.h
      portable/states.h
      ${sink_files}
      backends/gpu/order/bitonic.h
      backends/gpu/order/entries.h
      backends/gpu/order/group_scan.h
      backends/gpu/order/launch.h
      backends/gpu/order/radix.h
      backends/gpu/order/search.h
      backends/gpu/order/select.h
      backends/gpu/order/tiles.h
      backends/gpu/order/walk.h
      backends/gpu/groups/atomic.h
      backends/gpu/groups/fixed_point.h
      backends/gpu/groups/launch.h
      backends/gpu/groups/sorted.h
      backends/gpu/windows/launch.h
      backends/gpu/windows/windows.h
      backends/gpu/pairs/arithmetic.h
      backends/gpu/pairs/folds.h
      backends/gpu/pairs/trials.h
      backends/gpu/kernels/steps.h
      backends/gpu/kernels/batch.h
      backends/gpu/kernels/digits.h
      backends/gpu/kernels/fold_exact.h
      backends/gpu/kernels/segment_folds.h
      backends/gpu/kernels/segment_scan.h
      backends/gpu/kernels/segments.h
      backends/gpu/kernels/indexed.h
      backends/gpu/kernels/memory.h
      backends/gpu/kernels/one_element.h
      backends/gpu/kernels/pairwise.h
      backends/gpu/kernels/pass.h
      backends/gpu/kernels/places.h
      backends/gpu/kernels/row_staging.h
      backends/gpu/kernels/rows.h
      backends/gpu/kernels/shortcuts.h
      backends/gpu/kernels/states.h
      backends/gpu/kernels/table.h
      backends/gpu/kernels/terms.h
      backends/gpu/kernels/tiles.h)
  add_custom_command(
    OUTPUT embedded_files.inc
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${embedded_files}"
            -DOUTPUT=embedded_files.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${embedded_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  set_source_files_properties(backends/gpu/embedded.cpp PROPERTIES INCLUDE_DIRECTORIES
                                                          ${CMAKE_CURRENT_BINARY_DIR})
  target_sources(
    lanefold_core
    PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.inc
            backends/gpu/batch_grid.cpp
            backends/gpu/groups/groups.cpp
            backends/gpu/groups/table.cpp
            backends/gpu/windows/windows.cpp
            backends/gpu/stepped.cpp
            backends/gpu/batch_kinds.cpp
            backends/gpu/launches.cpp
            backends/gpu/memory_source.cpp
            backends/gpu/order/geometry.cpp
            backends/gpu/order/grid.cpp
            backends/gpu/order/source.cpp
            backends/gpu/pairs/pairs.cpp
            backends/gpu/phases.cpp
            backends/gpu/settings.cpp
            backends/gpu/prefix_source.cpp
            backends/gpu/row_geometry.cpp
            backends/gpu/tile_geometry.cpp
            backends/gpu/variant.cpp
            backends/gpu/disk_cache.cpp
            backends/gpu/embedded.cpp
            backends/gpu/preamble_source.cpp
            backends/gpu/epilogue_source.cpp
            backends/gpu/fold_source.cpp
            backends/gpu/generator.cpp
            backends/gpu/geometry.cpp
            backends/gpu/segment_grid.cpp
            backends/gpu/parameters.cpp
            backends/gpu/spelling.cpp
            backends/gpu/table_source.cpp)
  target_link_libraries(lanefold_core PUBLIC ${CMAKE_DL_LIBS})
endif()

add_library(lanefold SHARED)
add_library(lanefold::lanefold ALIAS lanefold)
target_link_libraries(lanefold PRIVATE lanefold_core lanefold_cpu_math)
target_include_directories(lanefold PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(lanefold PUBLIC cxx_std_20)
# The pool's threads never end, so the library must never be unloaded.
target_link_options(lanefold PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(lanefold PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${lanefold_abi})
