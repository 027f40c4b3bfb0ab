#include "sources.hpp"

#include <algorithm>
#include <deque>

#include "lanefold/base/error.hpp"
#include "lanefold/binding.hpp"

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

/// What `hold_for_device` holds.
struct Returned {
  /// Beyond either, the host waits for the device rather than hold more.
  static constexpr std::size_t most_arrays = 64;
  static constexpr std::size_t most_bytes = std::size_t{256} << 20;

  std::vector<std::pair<AnyArray, Sources>> arrays;
  std::size_t bytes = 0;
};

Returned& returned() {
  static auto& all = *new Returned;
  return all;
}

void release_returned() {
  const Returned done = std::exchange(returned(), {});
  try {
    std::vector<Device> waited;
    for (const auto& each : done.arrays) {
      const Device device = each.first.device();
      if (std::ranges::count(waited, device) > 0) continue;
      without_gil([&device] { detail::synchronize_all_streams(device); });
      waited.push_back(device);
    }
  } catch (const Error&) {
    // A device that has failed runs no more work, and its next call reports the failure.
  }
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

void hold_for_device(const AnyArray& array, const Sources& sources) {
  returned().arrays.emplace_back(array, sources);
  returned().bytes += static_cast<std::size_t>(array.size()) * itemsize(array.dtype());
}

void release_finished() {
  if (returned().arrays.size() > Returned::most_arrays || returned().bytes > Returned::most_bytes)
    release_returned();
  // Only the oldest is asked, so that a host that runs far ahead does not query every event.
  std::deque<Held>& held = held_memory();
  while (!held.empty() && finished(held.front().uses)) {
    const Owner last = std::move(held.front().memory);  // may run Python code, so after the pop
    held.pop_front();
  }
}

void release_all_finished() {
  release_returned();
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
