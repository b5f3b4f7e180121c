#pragma once

#include "runtime/serve/Generation.h"

namespace weft::runtime {

/// OpenAI's names for the options of the library's `generation`.
inline constexpr auto kSamplingParameters = std::to_array<std::pair<const char *, const char *>>(
    {{"temperature", "--temperature"},
     {"top_p", "--top-p"},
     {"top_k", "--top-k"},
     {"min_p", "--min-p"},
     {"repetition_penalty", "--repetition-penalty"}});

/// What this task implements of OpenAI's request. What it does not may only say "off".
Json completionRequestSchema(const TextService &served, bool isChat);
Json completionResponseSchema(bool isChat);

} // namespace weft::runtime
