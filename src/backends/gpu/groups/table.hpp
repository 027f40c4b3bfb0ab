// A pass's folds by group, as the exact sums and the largest keys that atomic.h keeps.
#pragma once

#include <string>
#include <vector>

#include "planner/pass.hpp"

namespace lanefold::gpu {

class GroupTable {
 public:
  explicit GroupTable(const detail::Pass& pass);

  /// For each group: 32-bit words in local memory, and 64-bit words in the table.
  [[nodiscard]] int local_words() const { return pieces_ + 2 * keys(); }
  [[nodiscard]] int table_words() const { return limbs_ + keys(); }

  /// Members of lf_outputs, and the statements of lf_element that set them.
  [[nodiscard]] std::string outputs() const;
  [[nodiscard]] const std::string& element() const { return element_; }
  [[nodiscard]] std::string settings() const;
  /// lf_states_of_table.
  [[nodiscard]] std::string reader() const;

 private:
  /// The range of a sum's terms. See lf_format and lf_window.
  struct Terms {
    int lowest;
    int highest;
    int spacing;
    int pieces;
    int whole_exponent = -1;
    bool is_count = false;

    [[nodiscard]] int limbs() const { return (highest - lowest + 64) / spacing + 2; }
  };
  struct Sum {
    std::string term;
    std::string format;  ///< its lf_format
  };

  [[nodiscard]] int keys() const { return static_cast<int>(key_list_.size()); }
  /// Gives the sum's lf_format. With `format`, it adds to that earlier sum.
  std::string add_sum(const std::string& term, const Terms& terms, std::string format = {});
  /// Gives the expression of the fold's state.
  std::string add_fold(const detail::Pass& pass, const detail::Fold& fold);

  std::vector<Sum> sums_;
  std::string sum_list_;
  std::string counts_;
  std::vector<std::string> key_list_;
  std::string element_;
  std::string states_;
  int pieces_ = 0;
  int limbs_ = 0;
};

}  // namespace lanefold::gpu
