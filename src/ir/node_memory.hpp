// Memory for nodes. A thread keeps some that it has freed, so a warm loop builds its expressions
// without the heap.
#pragma once

#include <cstddef>
#include <new>
#include <utility>

// The asan preset makes it 0, as AddressSanitizer sees the use of a dead node only if that is
// freed.
#ifndef LANEFOLD_SPARE_NODE_BYTES
#define LANEFOLD_SPARE_NODE_BYTES (64 << 10)
#endif

namespace lanefold::detail {

template <class T>
class NodeMemory {
 public:
  static T* make() {
    Spares& own = spares;
    if (own.first == nullptr) [[unlikely]] {
      thread_local const Reaper reaper;
      return new T;
    }
    ++own.room;
    return ::new (std::exchange(own.first, own.first->next)) T;
  }

  static void destroy(const T* node) noexcept {
    Spares& own = spares;
    if (own.room == 0) return delete node;
    --own.room;
    node->~T();
    own.first = ::new (const_cast<T*>(node)) Spare{own.first};
  }

 private:
  struct Spare {
    Spare* next;
  };
  /// It has room only while a `Reaper` will empty it.
  struct Spares {
    Spare* first = nullptr;
    std::size_t room = 0;
  };
  struct Reaper {
    Reaper() { spares.room = most_bytes / sizeof(T); }
    ~Reaper() {
      spares.room = 0;
      while (spares.first != nullptr)
        ::operator delete(std::exchange(spares.first, spares.first->next));
    }
  };

  static constexpr std::size_t most_bytes = LANEFOLD_SPARE_NODE_BYTES;
  static inline thread_local constinit Spares spares{};
};

}  // namespace lanefold::detail
