// warpcheck's stand-in for PyTorch's C++ interface. docs/pytorch.md lists what it has.
#pragma once

// Sources count on PyTorch's headers to bring these.
#include <cfloat>
#include <climits>
#include <cmath>
#include <functional>
#include <iostream>
#include <map>
#include <tuple>
#include <unordered_map>

#include "aten/argument_checks.h"
#include "aten/bindings.h"
#include "aten/dispatch.h"
#include "aten/factories.h"
#include "aten/lacking_functions.h"
#include "aten/streams.h"
