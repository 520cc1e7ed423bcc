// Learns which dims a launcher's checks tie to each other, and which types it dispatches on.
#pragma once

#include "client/drafting/learning/samples.h"

namespace warpcheck::drafting {

// A dim that cannot change alone is defined by those that it must change with. The usual case must run.
void tie_dims(const RunTrial& run, Model& model);

// A comment may have a name of its own for a size that the launcher takes from a parameter, or from another tensor.
void tie_commented_dims(const RunTrial& run, Model& model);

// Chooses the types of PyTorch's tensors among those that are accepted, and makes a matrix key for a dispatch.
void choose_types(const RunTrial& run, Model& model);

// The model with another choice for its matrix key.
Model with_type(Model model, ElementType type);

}  // namespace warpcheck::drafting
