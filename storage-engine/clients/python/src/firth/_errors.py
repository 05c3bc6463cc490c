class FirthError(Exception):
    """Any failure of Firth. Programs should go by the class or the `code`, since messages may change."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class InvalidError(FirthError, ValueError):
    """A row, an argument or an option is wrong, or asks for what is not supported."""


class LimitError(FirthError):
    """A row, a request or an answer is too large, or a disk is full."""


class NotFoundError(FirthError):
    """There is no such table, database or subscription."""


class ExistsError(FirthError):
    """The name is taken."""


class AccessError(FirthError):
    """TLS or the login has failed, or a grant is missing."""


class ConflictError(FirthError):
    """Something else is using or changing the table. Nothing was changed."""


class ExpiredError(FirthError):
    """The records or the version that a read needs are gone."""


class UnavailableError(FirthError):
    """No server has answered in time. A write that fails so has written nothing."""


class OutcomeUnknownError(FirthError):
    """A change was sent, and may or may not have been made."""


_CLASSES: dict[type[FirthError], str] = {
    InvalidError: "INVALID_ARGUMENT INVALID_OPTION INVALID_SCHEMA INVALID_ROW UNSUPPORTED KEY_REUSED",
    LimitError: "LIMIT_EXCEEDED DISK_FULL",
    NotFoundError: "DATABASE_NOT_FOUND TABLE_NOT_FOUND SUBSCRIPTION_NOT_FOUND",
    ExistsError: "DATABASE_EXISTS TABLE_EXISTS SUBSCRIPTION_EXISTS",
    AccessError: "UNAUTHENTICATED PERMISSION_DENIED",
    ConflictError: "IN_USE WRITE_CONFLICT COLUMNS_CHANGED LAKE_CONFLICT",
    ExpiredError: "OFFSET_EXPIRED LEASE_NOT_FOUND",
    UnavailableError: "UNAVAILABLE BUCKET_MOVED TABLE_BUSY QUOTA_EXCEEDED COMMIT_ABORTED INTERRUPTED",
    OutcomeUnknownError: "OUTCOME_UNKNOWN",
}


def error(code: str, message: str) -> FirthError:
    return next((kind for kind, codes in _CLASSES.items() if code in codes.split()), FirthError)(code, message)


def invalid(message: str) -> FirthError:
    return error("INVALID_ARGUMENT", message)
