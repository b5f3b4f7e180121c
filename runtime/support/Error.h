#pragma once

#include <stdexcept>

namespace weft::runtime {

/// A fault in the user's files or machine. Its message is one line, and the exit status is 1.
class UserError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// What a program built with `--find-nan` finds.
class NotFiniteError : public UserError {
public:
  using UserError::UserError;
};

/// Inputs whose sizes or positions contradict each other.
class ShapeError : public UserError {
public:
  using UserError::UserError;
};

/// An input that is longer than the model or the task takes.
class LengthError : public UserError {
public:
  using UserError::UserError;
};

class MemoryError : public UserError {
public:
  using UserError::UserError;
};

/// A command line that cannot be obeyed. The exit status is 2.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace weft::runtime
