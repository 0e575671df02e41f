"""Keeps apart the ids that different users derive from the same names."""

from uuid import UUID, uuid5


def personal_id(given: str, salt: UUID | str | None) -> str:
    """Mixes a user's secret into a name-based id, so that no other user can derive it. Other ids stay as they are.

    The result has version 8, so mixing twice changes nothing more. A store of one user has no salt.
    """
    try:
        parsed = UUID(given)
    except ValueError:
        # The daemon says what is wrong with it.
        return given
    if salt is None or parsed.version != 5:
        return given
    mixed = str(uuid5(UUID(str(salt)), str(parsed)))
    return f"{mixed[:14]}8{mixed[15:]}"
