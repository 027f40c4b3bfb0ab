# Reads src/ir/sinks.def, and writes to `folder` what the preprocessor cannot make of it: an #include
# for each description. Sets `sink_files` to the descriptions.
function(lanefold_generate_sinks folder)
  set(table ${PROJECT_SOURCE_DIR}/src/ir/sinks.def)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} results REGEX "^LANEFOLD_RESULT")
  list(TRANSFORM results REPLACE ".*\\(([a-z_]+)\\).*" "\\1")
  list(FILTER results INCLUDE REGEX "^[a-z_]+$")
  file(STRINGS ${table} rows REGEX "^LANEFOLD_(FOLD|TABLE)")
  foreach(row IN LISTS rows)
    string(REGEX MATCHALL "[a-z0-9_]+" columns "${row}")
    list(POP_FRONT columns _ name file variant state)
    set(path portable/sinks/${file}.h)
    list(APPEND files ${path})
    set(parts "")
    if(row MATCHES ^LANEFOLD_FOLD)
      set(parts "#include \"portable/parts.h\"\n")
      set(name fold_${name})
      foreach(result IN LISTS results)
        string(APPEND templates "template <> struct Finish<detail::Prim::${name}, detail::Prim::${result}> {
  template <class State> LF_FN auto of(State s) -> decltype(lf_${state}_${result}(s)) { return lf_${state}_${result}(s); }
};
")
      endforeach()
    endif()
    string(APPEND templates "#define LF_VARIANT ${variant}
#define LF_STATE(suffix) lf_${state}##suffix
template <class T, bool Paired> struct Adding<detail::Prim::${name}, T, Paired> {
#include \"${path}\"
${parts}};
#undef LF_VARIANT
#undef LF_STATE
")
  endforeach()
  list(REMOVE_DUPLICATES files)
  foreach(path IN LISTS files)
    string(APPEND states "#include \"${path}\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/sink_states.inc CONTENT "@states@" @ONLY)
  file(CONFIGURE OUTPUT ${folder}/sink_templates.inc CONTENT "@templates@" @ONLY)
  set(sink_files ${files} PARENT_SCOPE)
endfunction()
