"""Lets time pass for a platform in memory."""

from datetime import datetime, timedelta

from groundplan.domain.base import ids


def fast_forward(monkeypatch):
    """Gives a function that takes the keywords of `timedelta`, and puts the platform's clock that far on."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + cls.ahead

    def advance(**span):
        Clock.ahead += timedelta(**span)

    monkeypatch.setattr(ids, "datetime", Clock)
    return advance
