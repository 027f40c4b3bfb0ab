#!/usr/bin/env bash
# Fails if a folder includes from one that the table below does not allow. Run it at the top of the
# checkout.
set -euo pipefail

base=lanefold/base
ir="$base|ir|portable/scalar"
planner="$ir|portable|planner"
gpu="$planner|backends/gpu"
declare -A allowed=(
  [include/$base]=$base
  [include/lanefold]=lanefold
  [src/ir]=$ir
  [src/portable]="$ir|portable"
  [src/planner]=$planner
  [src/backends/cpu]="$planner|backends/cpu"
  [src/backends/gpu]=$gpu
  [src/backends/cuda]="$gpu|backends/cuda"
  [src/backends/opencl]="$gpu|backends/opencl|backends/cpu/math/\w*coefficients"
  [src/stats]="$planner|stats"
  [src/runtime]="lanefold|$planner|backends/(cpu|cuda|opencl)|stats|runtime"
  [src/distributed]="lanefold|$planner|stats|runtime|distributed"
  [src/distributed/mpi]=lanefold
  [src/registry]="lanefold|$ir|runtime|registry"
  [src/tables]="lanefold|$planner|stats|tables"
  [src/io]="lanefold|io"
  [bindings/c]=lanefold
  [bindings/cli]=lanefold
  [bindings/npp]="lanefold|npp|ir/per_thread"
  [bindings/python]=lanefold
)

status=0
for folder in include/lanefold "include/$base" src/*/ src/backends/*/ src/distributed/mpi bindings/*/; do
  [[ $folder != src/backends/ ]] || continue
  below=${allowed[${folder%/}]:?"$folder has no place among the layers"}
  if grep -rnP "^#include \"(?!($below)[/.])\w+/" "$folder"; then status=1; fi
done
exit "$status"
