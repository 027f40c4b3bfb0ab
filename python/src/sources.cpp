#include "sources.hpp"

#include <algorithm>
#include <deque>

#include "lanefold/base/error.hpp"

namespace lanefold::python {
namespace {

struct Held {
  Owner memory;
  std::vector<Source::Use> uses;
};

/// Oldest first. Never destroyed, because the driver and Python end before static objects do.
std::deque<Held>& held_memory() {
  static auto& held = *new std::deque<Held>;
  return held;
}

bool finished(const std::vector<Source::Use>& uses) {
  try {
    return std::all_of(uses.begin(), uses.end(), [](const auto& use) { return use.end.done(); });
  } catch (const Error&) {
    return true;  // the device has failed, or the work was only captured in a graph
  }
}

}  // namespace

Source::~Source() {
  if (!finished(uses)) held_memory().push_back({std::move(memory), std::move(uses)});
}

void release_finished() {
  // Only the oldest is asked, so that a host that runs far ahead does not query every event.
  std::deque<Held>& held = held_memory();
  while (!held.empty() && finished(held.front().uses)) {
    const Owner last = std::move(held.front().memory);  // may run Python code, so after the pop
    held.pop_front();
  }
}

void release_all_finished() {
  std::deque<Held>& held = held_memory();
  std::vector<Owner> done;  // may run Python code, so they go once the list is whole
  for (Held& each : held) {
    if (finished(each.uses)) done.push_back(std::move(each.memory));
  }
  std::erase_if(held, [](const Held& each) { return !each.memory; });
}

/// A source, or the union of two nodes.
struct Sources::Node {
  ~Node() {
    std::vector<std::shared_ptr<Node>> dying;
    const auto take_parts = [&dying](Node& node) {
      for (auto* part : {&node.left, &node.right}) {
        if (part->use_count() == 1) dying.push_back(std::move(*part));
        part->reset();
      }
    };
    take_parts(*this);
    while (!dying.empty()) {
      const std::shared_ptr<Node> node = std::move(dying.back());
      dying.pop_back();
      take_parts(*node);
    }
  }

  std::unique_ptr<Source> source;
  std::shared_ptr<Node> left;
  std::shared_ptr<Node> right;
  std::uint64_t last_walk = 0;
};

Sources Sources::single() {
  Sources set;
  set.root_ = std::make_shared<Node>();
  set.root_->source = std::make_unique<Source>();
  return set;
}

Source* Sources::operator->() const { return root_->source.get(); }

Sources& Sources::operator+=(const Sources& other) {
  if (!root_) {
    root_ = other.root_;
  } else if (other.root_ && other.root_ != root_ && other.root_ != root_->right) {
    auto both = std::make_shared<Node>();
    both->left = root_;
    both->right = other.root_;
    root_ = std::move(both);
  }
  return *this;
}

std::vector<Source*> Sources::members() const {
  static std::uint64_t walk = 0;
  ++walk;
  std::vector<Source*> found;
  std::vector<Node*> open{root_.get()};
  while (!open.empty()) {
    Node* node = open.back();
    open.pop_back();
    if (node == nullptr || std::exchange(node->last_walk, walk) == walk) continue;
    if (node->source) {
      found.push_back(node->source.get());
    } else {
      open.insert(open.end(), {node->left.get(), node->right.get()});
    }
  }
  return found;
}

}  // namespace lanefold::python
