#pragma once

#include <gtest/gtest.h>
#include <pthread.h>

namespace lanefold::test {

/// Runs `work` on a thread with 128 KiB of stack, which is what musl gives one.
template <class Work>
void on_small_stack(Work work) {
  const auto start = [](void* context) -> void* {
    (*static_cast<Work*>(context))();
    return nullptr;
  };
  pthread_attr_t small;
  pthread_attr_init(&small);
  ASSERT_EQ(pthread_attr_setstacksize(&small, 128 << 10), 0);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &small, start, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small);
}

}  // namespace lanefold::test
