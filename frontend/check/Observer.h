#pragma once

#include "frontend/emit/Value.h"

namespace weft::frontend {

/// Hears which values names have as a model is checked. A function's text is checked once for each
/// call, perhaps with other dimensions.
class Observer {
public:
  virtual ~Observer() = default;

  /// For a name whose type the text need not show: a variable, an argument or `return`.
  virtual void assigned(Name name, const Value &value) = 0;
  virtual void declared(Name /*name*/, const Value & /*value*/) {}
  /// `binding` has no file for a built-in, or a member that no statement binds.
  virtual void used(Name /*name*/, const Value & /*value*/, Range /*binding*/) {}
};

} // namespace weft::frontend
