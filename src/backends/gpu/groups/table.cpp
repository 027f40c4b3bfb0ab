#include "backends/gpu/groups/table.hpp"

#include <algorithm>

#include "backends/gpu/spelling.hpp"
#include "backends/gpu/stepped.hpp"
#include "ir/fail.hpp"

namespace lanefold::gpu {

using detail::join;
using detail::Prim;

GroupTable::GroupTable(const detail::Pass& pass)
    : element_(join("  out->label = v", pass.grouping->label, ";\n")) {
  for (std::size_t i = 0; i < pass.folds.size(); ++i) {
    const std::string state = add_fold(pass, pass.folds[i]);
    states_ += join("  states.f", i, " = ", state, ";\n");
  }
}

std::string GroupTable::add_sum(const std::string& term, const Terms& terms, std::string format) {
  if (const auto known = std::ranges::find(sums_, term, &Sum::term); known != sums_.end())
    return known->format;
  if (format.empty()) {
    format = join("lf_format_of(", limbs_, ", ", terms.limbs(), ", ", terms.lowest, ", ",
                  terms.spacing, ")");
    limbs_ += terms.limbs();
  }
  element_ += join("  out->terms[", sums_.size(), "] = ", term, ";\n");
  sum_list_ += join(" X(", sums_.size(), ", ", format, ", lf_window_of(", pieces_, ", ",
                    terms.pieces, ", ", terms.whole_exponent, ", ", terms.highest, "))");
  if (terms.is_count) counts_ += join(" || (piece) == ", pieces_);
  pieces_ += terms.pieces;
  sums_.push_back({term, format});
  return format;
}

std::string GroupTable::add_fold(const detail::Pass& pass, const detail::Fold& fold) {
  // A float32 fits one limb wherever it lies, and so takes one atomic.
  constexpr Terms of_float32{-149, 127, 8, 2};
  constexpr Terms of_squares{-298, 255, 32, 4};
  constexpr Terms of_float64{-1074, 1023, 32, 4};
  constexpr Terms of_bools{0, 96, 32, 1, 0, true};
  const auto of_integers = [](int pieces, int exponent) {
    return Terms{0, 96, 32, pieces, exponent};
  };
  const auto read = [](std::string_view function, const std::string& format) {
    return join(function, "(lf_row_of(a, ", format, ", label), ", format, ")");
  };

  const DType type = pass.body.code[fold.value].type;
  const std::string x = join("v", fold.value);
  if (is_extreme(fold.kind)) {
    element_ += join("  out->keys[", keys(), "] = lf_to_key_", type_name(type), "(", x, ", ",
                     int{fold.kind == Prim::fold_max}, ");\n");
    key_list_.push_back(join(" X(", keys(), ", ",
                             !fold.indexed            ? "lf_plain_key"
                             : detail::is_float(type) ? "lf_float_key"
                                                      : "lf_integer_key",
                             ")"));
    return join("lf_extreme_of_table(a, u, ", keys() - 1, ", ", int{fold.indexed},
                ", start, label)");
  }
  // A count of all elements has the same term wherever it comes from.
  const auto whole = [&](int value) {
    const bool is_one = value < 0 || (pass.body.code[value].prim == Prim::literal &&
                                      pass.body.code[value].immediate == 1);
    return is_one ? "1.0" : join("(f64)v", value);
  };
  if (fold.kind == Prim::fold_total) {
    const std::string format =
        itemsize(type) < 8
            ? add_sum(whole(fold.value),
                      type == DType::bool_ ? of_bools : of_integers(itemsize(type) < 4 ? 1 : 2, 0))
            : add_sum(join("(f64)(", x, " >> 32) * 0x1p32"), of_integers(2, 32),
                      add_sum(join("(f64)(u32)(", x, " & 0xffffffffu)"), of_integers(2, 0)));
    return join("lf_total_of_row(lf_row_of(a, ", format, ", label))");
  }
  const std::string format =
      add_sum(x, detail::is_widened(pass.body.code, fold.value) ? of_float32 : of_float64);
  if (fold.kind == Prim::fold_scaled_sum) return read("lf_sum_of_row", format);
  std::string sum = read("lf_modest_sum_of_row", format);
  if (fold.kind == Prim::fold_sum) return sum;
  const std::string count = read("lf_modest_sum_of_row", add_sum(whole(fold.second), of_bools));
  return join("lf_moments_of_sums(", count, ", ", sum, ", ",
              read("lf_modest_sum_of_row", add_sum(join(x, " * ", x), of_squares)), ")");
}

std::string GroupTable::outputs() const {
  return join("  i32 label;\n  f64 terms[", sums_.size() + 1, "];\n  u64 keys[", keys() + 1,
              "];\n");
}

std::string GroupTable::settings() const {
  std::string text = macros(
      {{"SUMS", std::ssize(sums_)}, {"KEYS", keys()}, {"PIECES", pieces_}, {"LIMBS", limbs_}});
  text += join("#define LF_IS_COUNT(piece) (0", counts_, ")\n#define LF_EACH_SUM(X)", sum_list_,
               "\n#define LF_EACH_KEY(X)");
  for (const std::string& key : key_list_) text += key;
  return text + "\n";
}

std::string GroupTable::reader() const {
  return join(
      "LF_FN lf_states lf_states_of_table(const lf_arguments* a, const lf_uniforms* u,\n"
      "                                   i64 start, i64 label) {\n"
      "  lf_states states;\n",
      states_, "  return states;\n}\n");
}

}  // namespace lanefold::gpu
