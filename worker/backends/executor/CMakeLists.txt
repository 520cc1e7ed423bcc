wc_position_independent()
# What the engine and its executors both know.
wc_header_library(executor_protocol SOURCES protocol.h sample.h screening.h slot_mapping.h DEPS wc_case wc_gpu_scan wc_harness wc_oracle)
wc_library(executor SOURCES kernel_module.cc library.h replay.cc serve.cc DEPS wc_executor_protocol ${CMAKE_DL_LIBS})
