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

add_subdirectory(cpu/math)

# Compiled once per instruction set. The loops over shared scalar code rely on the vectoriser.
set(kernel_sources cpu/cast_kernels.cpp cpu/chain_kernels.cpp cpu/column_kernels.cpp
                   cpu/exact_kernels.cpp cpu/fold_kernels.cpp cpu/fused_kernels.cpp
                   cpu/long_scan_kernels.cpp cpu/map_kernels.cpp cpu/move_kernels.cpp
                   cpu/table_kernels.cpp cpu/tally_kernels.cpp)
# GCC keeps a block's accumulators in registers only if it unrolls the loop over them.
set(vectorising -ftree-vectorize -fno-strict-aliasing $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>)
# With a precompiled header, GCC takes that header's optimisation flags and drops these.
set_source_files_properties(${kernel_sources} cpu/access.cpp cpu/exact_singles.cpp PROPERTIES
                            COMPILE_OPTIONS "${vectorising}" SKIP_PRECOMPILE_HEADERS ON)

# An object library, so that tests can reach what the shared one hides.
add_library(
  lanefold_core OBJECT
  core/along.cpp
  core/convert.cpp
  core/counters.cpp
  core/graph.cpp
  core/interrupt.cpp
  core/layout.cpp
  core/lower.cpp
  core/lower_integers.cpp
  core/lower_pairs.cpp
  core/number.cpp
  core/overlap.cpp
  plan/axes.cpp
  plan/explain.cpp
  plan/finite.cpp
  plan/placement.cpp
  plan/planner.cpp
  plan/rare.cpp
  plan/request.cpp
  plan/simplify.cpp
  ${kernel_sources}
  cpu/access.cpp
  cpu/backend.cpp
  cpu/chainer.cpp
  cpu/column_scan.cpp
  cpu/columns.cpp
  cpu/errands.cpp
  cpu/exact_adder.cpp
  cpu/exact_singles.cpp
  cpu/float_tiles.cpp
  cpu/folder.cpp
  cpu/isa.cpp
  cpu/line_layout.cpp
  cpu/line_runner.cpp
  cpu/pace.cpp
  cpu/pass_runner.cpp
  cpu/state_kernels.cpp
  cpu/tables.cpp
  cpu/tape.cpp
  cpu/terms.cpp
  cpu/threads.cpp
  cpu/turntable.cpp
  cpu/wide_kernels.cpp
  stats/amount.cpp
  stats/carried.cpp
  stats/crossings.cpp
  stats/digits.cpp
  stats/domain.cpp
  stats/histogram.cpp
  stats/partial.cpp
  stats/reports.cpp
  stats/scans.cpp
  stats/signal.cpp
  stats/statistics.cpp
  runtime/accumulation.cpp
  runtime/accumulator.cpp
  runtime/array.cpp
  runtime/assignment.cpp
  runtime/binding.cpp
  runtime/buffer.cpp
  runtime/device.cpp
  runtime/executable.cpp
  runtime/expr.cpp
  runtime/histogram.cpp
  runtime/numbers.cpp
  runtime/parallel.cpp
  runtime/plan.cpp
  runtime/pool.cpp
  runtime/provenance.cpp
  runtime/reports.cpp
  runtime/stream.cpp
  runtime/traced.cpp
  runtime/verbs.cpp
  ranks/parcel.cpp
  ranks/protocol.cpp
  ranks/totals.cpp
  ranks/wire.cpp)
target_link_libraries(lanefold_core PUBLIC lanefold_options Threads::Threads)
lanefold_precompile(lanefold_core)
set_source_files_properties(
  runtime/device.cpp PROPERTIES COMPILE_DEFINITIONS
  "LANEFOLD_VERSION=\"${PROJECT_VERSION}\";LANEFOLD_WITH_CUDA=$<BOOL:${LANEFOLD_CUDA}>")
set_property(SOURCE runtime/device.cpp APPEND PROPERTY COMPILE_DEFINITIONS
             LANEFOLD_WITH_OPENCL=$<BOOL:${LANEFOLD_OPENCL}>)

set(embedded_files "")
if(LANEFOLD_CUDA)
  list(APPEND embedded_files cuda/chain.cuh cuda/look_back.cuh cuda/merge.cuh cuda/prelude.cuh cuda/team_scan.cuh)
  target_sources(lanefold_core PRIVATE cuda/compiler.cpp cuda/driver.cpp cuda/gpu.cpp
                                       cuda/pass_kernel.cpp cuda/queue.cpp)
endif()

if(LANEFOLD_OPENCL)
  list(APPEND embedded_files
       opencl/chain.cl
       opencl/math/bessel.cl
       opencl/math/elementary.cl
       opencl/math/error_function.cl
       opencl/math/exponential.cl
       opencl/math/polynomial.cl
       opencl/merge.cl
       opencl/prelude.cl
       opencl/team_scan.cl)
  target_sources(
    lanefold_core
    PRIVATE opencl/api.cpp
            opencl/compiler.cpp
            opencl/context.cpp
            opencl/grid.cpp
            opencl/hardware.cpp
            opencl/interop.cpp
            opencl/math_source.cpp
            opencl/memory.cpp
            opencl/pass_kernel.cpp
            opencl/queue.cpp
            runtime/opencl.cpp)
endif()

if(LANEFOLD_CUDA OR LANEFOLD_OPENCL)
  list(APPEND embedded_files
      core/scalar/half.h
      core/scalar/integer.h
      core/scalar/ordered.h
      core/scalar/real.h
      core/scalar/wide.h
      fold/carries.h
      fold/exact.h
      fold/finish.h
      fold/states.h
      ${sink_files}
      gpu/kernels/digits.h
      gpu/kernels/fold_exact.h
      gpu/kernels/line_folds.h
      gpu/kernels/line_scan.h
      gpu/kernels/lines.h
      gpu/kernels/memory.h
      gpu/kernels/pairwise.h
      gpu/kernels/pass.h
      gpu/kernels/places.h
      gpu/kernels/shortcuts.h
      gpu/kernels/states.h
      gpu/kernels/table.h
      gpu/kernels/terms.h)
  add_custom_command(
    OUTPUT embedded_files.inc
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${embedded_files}"
            -DOUTPUT=embedded_files.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${embedded_files} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
  set_source_files_properties(gpu/embedded.cpp PROPERTIES INCLUDE_DIRECTORIES
                                                          ${CMAKE_CURRENT_BINARY_DIR})
  target_sources(
    lanefold_core
    PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.inc
            gpu/chain_source.cpp
            gpu/disk_cache.cpp
            gpu/embedded.cpp
            gpu/fold_source.cpp
            gpu/generator.cpp
            gpu/geometry.cpp
            gpu/line_grid.cpp
            gpu/parameters.cpp
            gpu/spelling.cpp
            gpu/table_source.cpp)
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
set_target_properties(lanefold PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
