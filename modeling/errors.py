"""The errors that the command line shows as one message, with no traceback."""


class UserError(ValueError):
    """Something the user can mend. The message gives the place, the cause and the remedy."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)
