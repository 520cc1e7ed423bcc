add_subdirectory(probe)

wc_library(draft_source
  SOURCES source/candidates.cc source/declarations.cc source/hints.cc source/preprocessed.cc source/tokens.cc
  DEPS wc_job)
wc_library(learning
  SOURCES learning/conditions.cc learning/first_case.cc learning/formulas.cc learning/indices.cc learning/launch.cc
          learning/learn.cc learning/model.cc learning/preconditions.cc learning/samples.cc learning/shapes.cc
          learning/ties.cc learning/troubles.cc learning/usage.cc
  DEPS wc_job wc_trial)
wc_library(drafting
  SOURCES definitions.cc draft.cc job_text.cc prober.cc project.cc signature.cc try_out.cc
  DEPS wc_draft_source wc_engine wc_learning)
add_dependencies(wc_drafting warpcheck-probe)
# The compiler and the simulator take nearly all of a draft's time, so optimising these would only slow the build.
set_source_files_properties(draft.cc job_text.cc prober.cc project.cc signature.cc try_out.cc
  learning/conditions.cc learning/first_case.cc learning/indices.cc learning/launch.cc learning/learn.cc
  learning/preconditions.cc learning/shapes.cc learning/ties.cc learning/troubles.cc learning/usage.cc
  PROPERTIES COMPILE_OPTIONS -O0)

wc_test(drafting SOURCES learning_test.cc source_test.cc testing/fake_call.h DEPS wc_drafting)
