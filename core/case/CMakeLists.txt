wc_library(case
  SOURCES batch_items.cc case.h companion.h damage.cc domain.cc drawing.h finding.h image.cc layout.cc legality.cc mutant.h
          names.h noise.h patterns.cc provocation.h result.cc sampling.cc stray_writes.h tiling.h values.cc view.cc witness.cc
  DEPS wc_base wc_job)
# These let the loops that fill a tensor vectorise, and change no result.
set_source_files_properties(patterns.cc values.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
wc_test(case SOURCES layout_test.cc values_test.cc view_test.cc DEPS wc_case wc_property)
