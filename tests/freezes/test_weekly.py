from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from groundplan.domain.freezes import Weekly

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MINUTES = st.integers(0, 7 * 24 * 60 - 1)
ZONES = st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"])
MOMENTS = st.datetimes(datetime(2030, 1, 1), datetime(2032, 1, 1), timezones=st.just(UTC))


def weekly(start, end, zone):
    def text(minutes):
        return f"{DAYS[minutes // 1440]} {minutes // 60 % 24}:{minutes % 60:02d}"

    return Weekly.model_validate({"from": text(start), "to": text(end), "time_zone": zone})


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(MINUTES, min_size=2, max_size=2, unique=True), ZONES, MOMENTS)
def test_it_is_in_force_when_the_clock_on_the_wall_says_so(bounds, zone, moment):
    start, end = bounds
    begins, ends = weekly(start, end, zone).period_at(moment)
    clock = moment.astimezone(ZoneInfo(zone))
    minute = clock.weekday() * 1440 + clock.hour * 60 + clock.minute
    is_due = (minute - start) % 10080 < (end - start) % 10080
    hours = (moment + timedelta(hours=each) for each in (-2, 2))
    do_clocks_change = len({each.astimezone(ZoneInfo(zone)).utcoffset() for each in hours}) > 1
    assert moment < ends < moment + timedelta(days=7, hours=2)
    assert (begins <= moment) == is_due or (do_clocks_change and not is_due)


def test_an_hour_that_comes_twice_is_frozen_both_times():
    night = Weekly.model_validate({"from": "Sat 20:00", "to": "Sun 02:30", "time_zone": "Europe/Berlin"})
    _, ends = night.period_at(datetime(2030, 10, 26, 20, tzinfo=UTC))
    assert ends == datetime(2030, 10, 27, 1, 30, tzinfo=UTC)
