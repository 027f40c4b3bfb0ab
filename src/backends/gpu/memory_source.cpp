#include "backends/gpu/memory_source.hpp"

#include <algorithm>
#include <utility>

#include "backends/gpu/row_geometry.hpp"
#include "backends/gpu/spelling.hpp"
#include "backends/gpu/tile_geometry.hpp"
#include "ir/fail.hpp"
#include "planner/axes.hpp"

namespace lanefold::gpu {
namespace {

using detail::Instruction;
using detail::join;
using detail::Operand;
using detail::Prim;

std::size_t parts(const Operand& operand) { return detail::is_pair(operand.type) ? 2 : 1; }
std::size_t part_bytes(const Operand& operand) { return itemsize(detail::part_of(operand.type)); }
std::string words(std::string_view name, const Operand& operand, int lanes) {
  return join("  u32 ", name, "[", (itemsize(operand.type) * lanes + 3) / 4, "];\n");
}

}  // namespace

MemorySource::MemorySource(const detail::Pass& pass, const Geometry& geometry,
                           const Parameters& parameters, const Variant& variant,
                           const Phases& phases)
    : pass_(pass),
      geometry_(geometry),
      parameters_(parameters),
      variant_(variant),
      phases_(phases) {}

std::string MemorySource::address(const Operand& operand) const {
  return join("LF_ADDRESS(", parameters_.word_of(operand), ")");
}

std::string MemorySource::element(const Operand& operand, std::size_t part) const {
  const std::string at =
      is_uniform(operand) ? "" : join("(i64)", offset(operand), " * ", parts(operand), " + ");
  return join("((LF_GLOBAL ", type_name(detail::part_of(operand.type)), "*)", address(operand),
              ")[", at, part, "]");
}

std::string MemorySource::offset(const Operand& operand, std::string_view suffix) const {
  if (is_uniform(operand)) return "0";
  if (follows_flat_index(pass_, operand)) return join("place", suffix, ".flat");
  // With a stride that is known to be 0, the compiler loads an element once for its whole axis.
  std::string offset = "(0";
  for (int axis = 0; axis < operand.strides.rank(); ++axis)
    offset += join(" + place", suffix, ".along[", axis, "] * (lf_size)", step(operand, axis));
  offset += ")";
  if (geometry_.skeleton != Skeleton::windows) return offset;
  const bool of_epilogue = operand.strides.rank() < pass_.shape.rank();
  return join("((i64)", offset, " + (i64)place.shift * ",
              step(operand, of_epilogue ? geometry_.row_axis : -1), ")");
}

std::string MemorySource::step(const Operand& operand, int axis) const {
  if (axis < 0) axis = pass_.shape.rank() - 1;
  if (operand.strides[axis] == 0 || operand.strides[axis] == 1) return join(operand.strides[axis]);
  return join("(i64)a->word[", parameters_.word_of_strides(operand) + axis, "]");
}

std::string MemorySource::transfer(std::size_t index, bool before) const {
  const Operand& operand = pass_.body.operands[index];
  const bool whole = variant_.aligned[index] && !before && !gpu::is_turned(operand, geometry_);
  return join(address(operand), ", ", offset(operand, before ? "_before" : ""), ", ", step(operand),
              ", ", part_bytes(operand), ", ", parts(operand), before ? ", 1, " : ", lanes, ",
              whole ? "true" : "false");
}

std::string MemorySource::follows_an_element() const {
  if (pass_.segment_rank == 0) return "place.flat > 0";
  std::string position = "0";
  for (int axis = pass_.segment_rank; axis < pass_.shape.rank(); ++axis)
    position += join(" | place.along[", axis, "]");
  return join("(", position, ") != 0");
}

bool MemorySource::is_turned(const Instruction& leaf) const {
  return leaf.prim == Prim::array && gpu::is_turned(pass_.body.operands[leaf.immediate], geometry_);
}

bool MemorySource::is_staged(const Operand& operand) const {
  return geometry_.staged_bytes > 0 && can_be_staged(pass_, operand);
}

std::string MemorySource::listed(const Operand& operand) const {
  return join(parameters_.word_of(operand), ", ", itemsize(operand.type));
}

/// Each lane has words of its own, since it comes from another vector.
void MemorySource::add_turned(std::size_t index, const std::string& name) {
  const Operand& operand = pass_.body.operands[index];
  const int run = turned_lanes(operand, geometry_);
  const std::string start =
      join(address(operand), ", ", offset(operand), " + lane * ", step(operand));
  const std::string format = join(", 1, ", part_bytes(operand), ", ", parts(operand), ", ");
  inputs_ += words(name + "[LF_WIDTH]", operand, 1);
  load_ += join("#pragma unroll\n  for (int lane = 0; lane < lanes; ++lane)\n    lf_read(in->",
                name, "[lane], ", start, format, "1, false);\n");
  load_column_ += words(name, operand, run);
  for (int row = 0; row < geometry_.depth; ++row) {
    if (row % run == 0) {
      load_column_ += join("  lf_read(", name, ", ", start, " + ", row, format, run,
                           variant_.aligned[index] ? ", true);\n" : ", false);\n");
    }
    load_column_ += join("  lf_lane(rows[", row, "].", name, "[lane], ", name, ", ",
                         itemsize(operand.type), ", ", row % run, ");\n");
  }
}

std::string MemorySource::input(const Instruction& leaf, bool before) {
  const std::size_t index = leaf.immediate;
  const Operand& operand = pass_.body.operands[index];
  const std::string name = join(before ? "before" : "x", index);
  if (!loaded_.insert(name).second) return "in->" + name;
  if (is_turned(leaf)) {
    add_turned(index, name);
    return "in->" + name;
  }
  std::string load;
  if (leaf.prim == Prim::iota) {
    inputs_ += join("  i64 ", name, ";\n");
    load = join("  in->", name, " = ", offset(operand, before ? "_before" : ""), ";\n");
  } else if (leaf.type == detail::wide_type) {
    inputs_ += join("  wide ", name, ";\n");
    load = join("  in->", name, " = ", element(operand, 0), ";\n");
  } else {
    inputs_ += words(name, operand, before ? 1 : geometry_.width);
    load = join("  lf_read(in->", name, ", ", transfer(index, before), ");\n");
  }
  load_ += load;
  if (leaf.prim == Prim::array && !before)
    ask_ += join("  lf_ask_for(&", element(operand, 0), ");\n");
  if (geometry_.skeleton == Skeleton::tiles) {
    const int ahead = variant_.ahead[index];
    if (ahead >= 0)
      load_row_ += join("  if (!last) LF_COPY_WORDS(in->", name, ", in[1].x", ahead, ") else\n");
    load_row_ += load;
  } else if (geometry_.skeleton == Skeleton::rows) {
    const int phase = phases_.loaded_in[index];
    if (phase >= 0 && is_staged(operand)) {
      staged_loads_ += join(" X(", name, ", ", listed(operand), ", ", phase, ")");
      return "in->" + name;
    }
    if (phase >= 0) load_streamed_ += join("  if (!LF_HELD || phase == ", phase, ")\n");
    (phase >= 0 ? load_streamed_ : load_cached_) += load;
  }
  return "in->" + name;
}

std::string MemorySource::fixed_leaf(const detail::Stage& stage, const Instruction& leaf) const {
  if (leaf.prim == Prim::constant) {
    return from_bits(leaf.type, join("a->word[", parameters_.word_of_scalar(leaf.immediate), "]"));
  }
  if (leaf.prim == Prim::length) return join("(i64)a->word[", parameters_.word_of(leaf), "]");
  if (leaf.prim == Prim::address)
    return join("a->word[", parameters_.word_of(stage.operands[leaf.immediate]), "]");
  if (leaf.prim != Prim::array && leaf.prim != Prim::iota) return "";
  const Operand& operand = stage.operands[leaf.immediate];
  if (!is_uniform(operand) && &stage == &pass_.body) return "";
  return leaf.prim == Prim::iota ? offset(operand) : element(operand, leaf.part);
}

std::string MemorySource::leaf(const Instruction& leaf) {
  const Operand& operand = pass_.body.operands[leaf.immediate];
  const auto at = [&](bool before, std::string_view lane) {
    std::string source = input(leaf, before);
    if (leaf.type == detail::wide_type) return source;
    if (leaf.prim == Prim::iota) return join(source, " + ", lane, " * ", step(operand));
    if (is_turned(leaf)) source += join("[", std::exchange(lane, "0"), "]");
    return from_bits(leaf.type, join("lf_unpack(", source, ", ", part_bytes(operand), ", ", lane,
                                     " * ", parts(operand), " + ", leaf.part, ")"));
  };
  if (!leaf.lagging) return at(false, "lane");
  const std::string first = at(true, "0");
  return join("lane == 0 ? ", first, " : ", at(false, "(lane - 1)"));
}

std::string MemorySource::packed(const Instruction& leaf) {
  return leaf.lagging || is_turned(leaf) ? "" : input(leaf, false);
}

std::string MemorySource::add_store(const detail::Store& store) {
  const Operand& operand = pass_.body.operands[store.operand];
  const std::string name = join("y", store.operand);
  // With a wide operand, a vector has one element.
  if (operand.type == detail::wide_type) {
    outputs_ += join("  wide ", name, ";\n");
    store_ += join("  ", element(operand, 0), " = out->", name, ";\n");
    return join("  out->", name, " = v", store.values[0], ";\n");
  }
  outputs_ += words(name, operand, geometry_.width);
  if (is_staged(operand)) {
    staged_stores_ += join(" X(", name, ", ", listed(operand), ")");
  } else {
    store_ += join("  lf_write(out->", name, ", ", transfer(store.operand), ");\n");
  }
  std::string text;
  for (std::size_t part = 0; part < parts(operand); ++part) {
    text += join("  lf_pack(out->", name, ", ", part_bytes(operand), ", lane * ", parts(operand),
                 " + ", part, ", ",
                 to_bits(detail::part_of(operand.type), join("v", store.values[part])), ");\n");
  }
  return text + narrowed_in_twos(store, name);
}

/// Where one instruction rounds two floats to 16 bits, that replaces what each odd lane has packed.
std::string MemorySource::narrowed_in_twos(const detail::Store& store, const std::string& name) {
  const Instruction& value = pass_.body.code[store.values[0]];
  if (geometry_.width == 1 || value.prim != Prim::cast || !detail::is_half(value.type) ||
      pass_.body.code[value.args[0]].type != DType::float32)
    return "";
  outputs_ += join("  f32 ", name, "_even;\n");
  return join("#ifdef LF_NARROWS_TWO\n  if (lane % 2 == 1) out->", name,
              "[lane / 2] = lf_narrow_two_", value.type == DType::float16 ? "f16" : "bf16",
              "(out->", name, "_even, v", value.args[0], ");\n  out->", name, "_even = v",
              value.args[0], ";\n#endif\n");
}

std::string MemorySource::functions() const {
  const auto loader = [](std::string_view name, std::string_view last, const std::string& body) {
    return join("LF_FN void ", name,
                "(const lf_arguments* a, lf_inputs* in, lf_place place, int lanes", last, ") {\n",
                body, "}\n");
  };
  std::string text = join(
      "LF_FN void lf_store(const lf_arguments* a, const lf_outputs* out, lf_place place,\n"
      "                    int lanes) {\n",
      store_, "}\n");
  if (geometry_.skeleton == Skeleton::rows) {
    return join(text, loader("lf_load_streamed", ", int phase", load_streamed_),
                loader("lf_load_cached", "", load_cached_), "#define LF_EACH_STAGED_LOAD(X)",
                staged_loads_, "\n#define LF_EACH_STAGED_STORE(X)", staged_stores_, "\n");
  }
  if (geometry_.skeleton == Skeleton::windows)
    text += join("LF_FN void lf_ask(const lf_arguments* a, lf_place place) {\n", ask_, "}\n");
  text += loader("lf_load", "",
                 join("  const lf_place place_before = lf_locate(a, place.flat - (",
                      follows_an_element(), "));\n", load_));
  if (geometry_.skeleton != Skeleton::tiles) return text;
  return join(text, loader("lf_load_row", ", bool last", load_row_),
              "LF_FN void lf_load_column(const lf_arguments* a, lf_inputs* rows, lf_place place, "
              "int lane) {\n",
              load_column_, "}\n");
}

}  // namespace lanefold::gpu
