// Compiles only if each of our prototypes agrees with NVIDIA's.
#include <npps.h>

#include "lanefold/npps.h"
