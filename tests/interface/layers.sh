#!/usr/bin/env bash
# Fails if a folder includes from one that docs/architecture.md does not put below it. Run it at the
# top of the checkout.
set -euo pipefail

base=lanefold/base
core="$base|core"
plan="$core|fold|plan"
declare -A allowed=(
  [include/$base]=$base
  [include/lanefold]=lanefold
  [src/core]=$core
  [src/fold]="$core|fold"
  [src/plan]=$plan
  [src/gpu]="$plan|gpu"
  [src/cpu]="$plan|cpu"
  [src/cuda]="$plan|gpu|cuda"
  [src/opencl]="$plan|gpu|opencl|cpu/math/\w*coefficients"
  [src/stats]="$plan|stats"
  [src/runtime]="lanefold|$plan|cpu|cuda|opencl|stats|runtime"
  [src/ranks]="lanefold|$plan|stats|runtime|ranks"
  [src/registry]="lanefold|$core|runtime|registry"
  [src/io]="lanefold|io"
  [src/mpi]=lanefold
  [src/npp]="lanefold|npp|core/per_thread"
  [src/c]=lanefold
  [cli]=lanefold
  [python/src]=lanefold
)

status=0
for folder in include/lanefold "include/$base" src/*/ cli python/src; do
  below=${allowed[${folder%/}]:?"$folder has no place among the layers"}
  if grep -rnP "^#include \"(?!($below)[/.])\w+/" "$folder"; then status=1; fi
done
exit "$status"
