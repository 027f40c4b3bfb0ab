// The parts of a fold whose description defines none: they are its states. It follows the
// description. See sinks/README.md.

#ifndef LF_OWN_PARTS
typedef LF_STATE() LF_FOLD(part);

LF_FN LF_FOLD(part) LF_FOLD(no_part)(void) { return LF_STATE(_start)(); }
// Every second operand fits a float64, and that of an integer fold is not read.
LF_FN LF_FOLD(part) LF_FOLD(part_of)(T x, f64 y, i64 position) {
  LF_FOLD(run) run;
  LF_FOLD(start)(&run);
  LF_FOLD(add)(&run, 0, x, y, false);
  LF_FOLD(flush)(&run, position);
  return LF_FOLD(state)(&run);
}
LF_FN LF_FOLD(part) LF_FOLD(join)(LF_FOLD(part) a, LF_FOLD(part) b) {
  return LF_STATE(_merge)(a, b);
}
LF_FN LF_STATE() LF_FOLD(state_of_part)(LF_FOLD(part) part) { return part; }
#endif
#undef LF_OWN_PARTS
