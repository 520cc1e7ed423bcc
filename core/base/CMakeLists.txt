wc_library(base
  SOURCES clock.h element.cc element_types.h elf_sections.h environment.h error.cc files.cc finding_kinds.h hash.cc
          host_device.h minifloat.h parallel.cc perturbation.h table.h trace.h vectorize.h
  DEPS fmt::fmt OpenSSL::Crypto Threads::Threads)
wc_job_headers(element_types.h host_device.h minifloat.h)
wc_test(base SOURCES element_test.cc files_test.cc DEPS wc_base)
