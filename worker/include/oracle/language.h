// All that a job's reference needs on the host.
#pragma once

#include "oracle/body.h"
#include "oracle/check.h"
#include "oracle/each.h"
#include "oracle/expected_output.h"
#include "oracle/names.h"
#include "oracle/stage.h"
#include "oracle/watched.h"
