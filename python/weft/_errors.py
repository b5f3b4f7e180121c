_WRONG_USAGE = 2


class Error(Exception):
    """A fault in a model, its data, its files or the machine."""


class UsageError(Error):
    """A call that is wrong whatever the data."""


def error_of(status: int, message: str) -> Error:
    return UsageError(message) if status == _WRONG_USAGE else Error(message)
