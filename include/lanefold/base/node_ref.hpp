#pragma once

#include <utility>

#include "lanefold/base/export.hpp"

namespace lanefold::detail {

struct Node;

LANEFOLD_API void retain(const Node* node) noexcept;
LANEFOLD_API void release(const Node* node) noexcept;

/// Shared ownership of one immutable node of an expression graph.
class NodeRef {
 public:
  NodeRef() = default;
  /// Takes over one reference.
  explicit NodeRef(const Node* node) : node_(node) {}
  NodeRef(const NodeRef& other) : node_(other.node_) {
    if (node_ != nullptr) retain(node_);
  }
  NodeRef(NodeRef&& other) noexcept : node_(other.detach()) {}
  NodeRef& operator=(NodeRef other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~NodeRef() {
    if (node_ != nullptr) release(node_);
  }

  [[nodiscard]] const Node* get() const { return node_; }
  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  /// Gives up the reference without releasing it.
  const Node* detach() { return std::exchange(node_, nullptr); }

 private:
  const Node* node_ = nullptr;
};

}  // namespace lanefold::detail
