// Marks the functions that warpcheck's own kernels share with the host, so that each rule is written once.
#pragma once

// A reproducer is compiled by nvcc too, but runs these functions only on the host. So it takes this macro to ask for
// device code, and then only the device's side may be compiled.
#ifdef WARPCHECK_DEVICE_CODE
#define WC_HOST_DEVICE __host__ __device__
#else
#define WC_HOST_DEVICE
#endif
