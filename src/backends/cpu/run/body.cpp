#include "backends/cpu/run/body.hpp"

#include <utility>

#include "backends/cpu/run/finite_form.hpp"
#include "backends/cpu/scan/position_kernels.hpp"

namespace lanefold::cpu {
namespace {

Readers readers_of(const detail::Pass& pass) {
  const detail::Prefix& prefix = *pass.prefix;
  Readers readers{{prefix.term, prefix.init}, {}, 1};
  for (const detail::Target& target : prefix.targets) {
    if (takes_positions(pass, target)) continue;
    readers.values.insert(readers.values.end(), target.values.begin(), target.values.end());
  }
  return readers;
}

}  // namespace

Body::Form::Form(detail::Pass given, bool folds, const std::vector<int>& tested, Purpose purpose,
                 const Tiling& tiling)
    : pass(std::move(given)),
      reductions(folds && purpose.target ? FoldReductions(pass, tested, purpose)
                                         : FoldReductions()),
      folder(pass, [&](std::size_t fold) { return folds && !reductions.covers(fold); }),
      careful(pass.in_place && tested.empty() && !purpose.is_usual && purpose.may_repeat
                  ? std::make_optional<Folder>(
                        pass, [this](std::size_t fold) { return reductions.covers(fold); })
                  : std::nullopt),
      program(pass, pass.body, pass.shape, completed(std::move(purpose)), tiling) {}

Purpose Body::Form::completed(Purpose purpose) const {
  purpose.readers += folder.readers();
  if (!careful) return purpose;
  purpose.readers += {careful->readers().values, {}, 0};
  purpose.may_repeat = false;
  return purpose;
}

bool Body::Form::take(std::byte* memory, const detail::Arguments& arguments, const Stretch& tile,
                      FoldState* states) const {
  const auto n = static_cast<std::size_t>(tile.end - tile.first);
  const Lag lag{tile.distance, static_cast<std::size_t>(
                                   std::clamp(tile.fresh_end, tile.first, tile.end) - tile.first)};
  const Input* values = TileProgram::values_in(memory);
  reductions.choose_centres(states, program.parameters(memory));
  if (!program.compute(memory, arguments, tile.first, n, lag)) return false;
  const FoldReductions::Tile reduced{reductions.needs_loop() ? program.reduced(memory) : nullptr,
                                     program.parameters(memory), values, tile.first - tile.origin,
                                     n};
  if (!reductions.holds(states, reduced) || (careful && reductions.recentre(reduced))) {
    if (!careful) return false;
    careful->add(states, values, reduced.first, n);
  } else {
    for (int tries = 0; tries < 2 && reductions.recentre(reduced); ++tries)
      program.compute(memory, arguments, tile.first, n, lag);
    if (!reductions.still_holds(reduced)) return false;
    reductions.add(states, reduced);
  }
  folder.add(states, values, tile.first - tile.origin, n);
  return true;
}

Body::Body(const detail::Pass& pass, bool folds, Readers readers, const Tiling& tiling,
           std::optional<Isa> target)
    : target_(target) {
  if (pass.prefix) readers += readers_of(pass);
  const Tiling fitted =
      folds && !pass.folds.empty() && !target ? for_interpreted_folds(tiling) : tiling;
  const auto add = [&](detail::Pass form, const std::vector<int>& tested, Purpose purpose) {
    purpose.readers = readers;
    forms_.push_back(
        std::make_unique<Form>(std::move(form), folds, tested, std::move(purpose), fitted));
    forms_.back()->home = memory_bytes_;
    memory_bytes_ += forms_.back()->program.memory_bytes();
  };
  if (auto rest = target ? finite_form(pass) : std::nullopt) {
    add(std::move(rest->pass), rest->tested,
        {.target = target, .finite = std::move(rest->finite), .is_usual = has_guards(pass.body)});
  } else if (has_guards(pass.body)) {
    add(pass, {}, {.target = target, .is_usual = true});
  }
  add(pass, {}, {.target = target});
  if (forms_.back()->reductions.may_fail() && !forms_.back()->careful) add(pass, {}, {});
}

std::string Body::method() const {
  return method_of(std::array{&std::as_const(forms_.front()->program)}, target_);
}

}  // namespace lanefold::cpu
