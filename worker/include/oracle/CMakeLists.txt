set(headers abi.h allowances.h axes.h body.h bound_steps.h case_view.h check.h each.h element_handle.h error_grid.h
  error_pattern.h estimate.h expectation.h expected_output.h formats.h functions.h judge.h language.h message.h
  names.h number_errors.h output_access.h packed.h passes.h piecewise.h real.h screen.cuh screen_abi.h
  screen_body.cuh screen_items.cuh screen_thread.cuh screen_vector.cuh significance.h stage.h suspects.h
  tensor_cores.h tolerance.h unbounded.h views.h watched.h written_elements.h zeroed_array.h)
wc_job_headers(${headers})
wc_header_library(oracle SOURCES ${headers} DEPS wc_base)
