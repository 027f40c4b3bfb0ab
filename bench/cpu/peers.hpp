// The CPU's peers and floor. Each function adds its forms of the task, if it has any. Their sources
// are compiled for the machine that builds them.
#pragma once

#include "workloads.hpp"

namespace lanefold::bench {

enum class Cores { one, all };

void add_floor(const Task& task, Cores cores, Contenders& contenders);
void add_eigen(const Task& task, Cores cores, Contenders& contenders);
void add_openblas(const Task& task, Cores cores, Contenders& contenders);
void add_execution(const Task& task, Cores cores, Contenders& contenders);
void add_ipp(const Task& task, Cores cores, Contenders& contenders);
void add_scans(const Task& task, Cores cores, Contenders& contenders);

}  // namespace lanefold::bench
