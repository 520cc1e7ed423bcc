set(headers attempt.cuh case.h device_memory.cuh elements.h helpers.cuh images.h items.h leaks.cuh recipe.h reference.h
  run.cuh table.h tabulate.h)
wc_job_headers(${headers})
wc_header_library(reproducer_runtime SOURCES ${headers} DEPS wc_oracle)
