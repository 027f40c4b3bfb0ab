// One step of a particle code, from one source on every device: prefix sums turn neighbour counts
// into the offsets of a CSR list, the particles that have left the box are dropped in place, and
// the others are sorted by cell.
//
// Usage: lanefold_particles [DEVICE]     "cpu" by default, or "cuda"
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <lanefold/algorithm.hpp>
#include <lanefold/lanefold.hpp>
#include <random>
#include <vector>

namespace lf = lanefold;

namespace {

constexpr std::int64_t particle_count = 200'000;
constexpr std::int32_t cell_count = 1024;
constexpr float time_step = 0.25F;

/// Particles on a line, whose box is [0, 1).
struct Particles {
  std::vector<float> position;
  std::vector<float> velocity;
  std::vector<std::uint8_t> neighbours;
};

Particles scatter() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  Particles particles;
  for (std::int64_t i = 0; i < particle_count; ++i) {
    particles.position.push_back(unit(random));
    particles.velocity.push_back(2 * unit(random) - 1);
    particles.neighbours.push_back(random() % 100);
  }
  return particles;
}

/// Particle i's neighbours go from offsets[i] to offsets[i + 1]. The sums have the type of the
/// initial value, since it is wider than the counts'.
lf::Array<std::int32_t> csr_offsets(const lf::Stream& stream,
                                    const lf::View<const std::uint8_t>& counts) {
  lf::Array<std::int32_t> offsets(stream.device(), {counts.size() + 1});
  lf::run(stream, lf::into(offsets.select(0, 0), 0));
  lf::inclusive_scan(lf::on(stream), counts.begin(), counts.end(), offsets.begin() + 1,
                     std::plus<>(), 0);
  return offsets;
}

/// Moves the particles and packs those still in the box at the front, in one pass. Returns how
/// many.
std::int64_t advance(const lf::Stream& stream, const lf::View<float>& position,
                     const lf::View<float>& velocity) {
  const auto moved = position + time_step * velocity;
  const auto inside = moved >= 0 && moved < 1;
  const lf::Array<std::int64_t> count(stream.device(), {});
  lf::run(stream, lf::into(position, count, lf::copy_if(moved, inside)),
          lf::into(velocity, lf::copy_if(velocity, inside)));
  return count.item();
}

/// Sorts the particles by cell, in place. Those of cell c then go from starts[c] to starts[c + 1].
lf::Array<std::int64_t> sort_by_cell(const lf::Stream& stream, const lf::View<float>& position,
                                     const lf::View<float>& velocity) {
  const auto cell = lf::cast<std::int16_t>(position * cell_count);
  const auto order = lf::argsort(cell);
  lf::Array<std::int64_t> starts(stream.device(), {cell_count + 1});
  lf::run(stream, lf::into(position, lf::take(position, order)),
          lf::into(velocity, lf::take(velocity, order)),
          lf::into(starts, lf::searchsorted(lf::take(cell, order), lf::iota(starts.shape()))));
  return starts;
}

Particles advance_by_plain_loop(const Particles& before) {
  Particles after;
  for (std::int64_t i = 0; i < particle_count; ++i) {
    const float moved = before.position[i] + time_step * before.velocity[i];
    if (moved < 0 || moved >= 1) continue;
    after.position.push_back(moved);
    after.velocity.push_back(before.velocity[i]);
  }
  return after;
}

Particles sort_by_plain_loop(const Particles& before, std::vector<std::int64_t>& starts) {
  std::vector<std::vector<std::size_t>> cells(cell_count);
  for (std::size_t i = 0; i < before.position.size(); ++i)
    cells[static_cast<std::size_t>(before.position[i] * cell_count)].push_back(i);
  Particles after;
  starts = {0};
  for (const std::vector<std::size_t>& members : cells) {
    for (const std::size_t i : members) {
      after.position.push_back(before.position[i]);
      after.velocity.push_back(before.velocity[i]);
    }
    starts.push_back(std::ssize(after.position));
  }
  return after;
}

template <class T>
bool same(const lf::View<T>& got, const std::vector<T>& want) {
  const lf::Array<T> host = lf::read(got);
  return std::equal(host.begin(), host.end(), want.begin(), want.end());
}

bool demonstrate(const lf::Device& device) {
  const Particles particles = scatter();
  const lf::Stream stream(device);
  const auto position = lf::copy_to(device, lf::view(particles.position));
  const auto velocity = lf::copy_to(device, lf::view(particles.velocity));
  const auto neighbours = lf::copy_to(device, lf::view(particles.neighbours));

  const lf::Array<std::int32_t> offsets = csr_offsets(stream, neighbours);
  std::vector<std::int32_t> sums{0};
  for (const int count : particles.neighbours) sums.push_back(sums.back() + count);
  const bool offsets_right = same(offsets, sums);
  std::printf("%ld particles on %s have %d neighbours.%s\n", particle_count, device.name().c_str(),
              offsets.select(0, particle_count).item(), offsets_right ? "" : "  WRONG");

  const std::int64_t left = advance(stream, position, velocity);
  const Particles want = advance_by_plain_loop(particles);
  const auto holds = [&](const Particles& wanted) {
    return same(position.slice(0, 0, left), wanted.position) &&
           same(velocity.slice(0, 0, left), wanted.velocity);
  };
  const bool packed_right = holds(want);
  std::printf("%ld stay in the box.%s\n", left, packed_right ? "" : "  WRONG");

  const lf::Array<std::int64_t> starts =
      sort_by_cell(stream, position.slice(0, 0, left), velocity.slice(0, 0, left));
  std::vector<std::int64_t> wanted_starts;
  const bool sorted_right =
      holds(sort_by_plain_loop(want, wanted_starts)) && same(starts, wanted_starts);
  std::printf("The fullest of %d cells has %ld.%s\n", cell_count,
              lf::read(lf::max(starts.slice(0, 1) - starts.slice(0, 0, -1))),
              sorted_right ? "" : "  WRONG");
  return offsets_right && packed_right && sorted_right;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return demonstrate(lf::Device(argc > 1 ? argv[1] : "cpu")) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
