#pragma once

#include "runtime/tokens/Component.h"
#include "runtime/tokens/Tokenizer.h"

namespace weft::runtime {

/// What the `post_processor` of a `tokenizer.json`, which may be null, adds to one text.
TextTemplate readPostProcessor(const Component &processor);

} // namespace weft::runtime
