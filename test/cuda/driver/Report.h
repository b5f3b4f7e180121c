#pragma once

/// What the process has done so far and what it still holds, as a JSON object. The text lasts until
/// the next call.
extern "C" const char *weft_stand_in_report();
