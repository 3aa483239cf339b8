"""Cron expressions mean what they mean to cron."""

from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from scorer.config.schedule import Schedule, Worker


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def times(expression, zone, start, count):
    schedule, moment = Schedule(expression, zone), utc(start)
    return [f"{(moment := schedule.next_after(moment)):%m-%d %H:%M}" for _ in range(count)]


@pytest.mark.parametrize("sunday", ["0 0 * * 0", "0 0 * * 7", "0 0 * * sun", "@weekly"])
def test_sunday_is_0_and_7(sunday):
    assert times(sunday, "UTC", "2025-01-01", 2) == ["01-05 00:00", "01-12 00:00"]


def test_day_and_weekday_are_alternatives():
    assert times("0 2 8 * 1", "UTC", "2025-01-01", 3) == ["01-06 02:00", "01-08 02:00", "01-13 02:00"]


def test_daily_is_midnight_in_the_stated_zone():
    assert times("@daily", "Asia/Tokyo", "2025-01-01", 1) == ["01-01 15:00"]


def test_a_time_that_happens_twice_fires_once():
    assert times("30 1 * * *", "America/New_York", "2025-11-02", 2) == ["11-02 05:30", "11-03 06:30"]


def test_a_time_that_is_skipped_fires_when_the_clocks_have_moved():
    assert times("30 2 * * *", "America/New_York", "2025-03-09", 2) == ["03-09 07:00", "03-10 06:30"]


def test_an_hourly_schedule_keeps_to_real_hours():
    expected = ["11-02 05:00", "11-02 06:00", "11-02 07:00"]
    assert times("@hourly", "America/New_York", "2025-11-02T04:30", 3) == expected


@pytest.mark.parametrize("day", ["2025-03-09", "2025-11-02"])
@pytest.mark.parametrize("expression", ["30 1 * * *", "30 2 * * *", "0 2 * * *", "*/20 * * * *"])
def test_every_moment_of_a_clock_change_lies_between_two_successive_times(expression, day):
    schedule = Schedule(expression, "America/New_York")
    sequence = [schedule.next_after(utc(day) - timedelta(days=2))]
    while sequence[-1] < utc(day) + timedelta(days=1):
        sequence.append(schedule.next_after(sequence[-1]))
    for minutes in range(4 * 60, 9 * 60, 5):
        moment = utc(day) + timedelta(minutes=minutes)
        assert schedule.latest(moment) == max(time for time in sequence if time <= moment)
        assert schedule.next_after(moment) == min(time for time in sequence if time > moment)


@pytest.mark.parametrize("expression", ["", "nightly", "@reboot", "0 25 * * *", "0 2 30 2 *", "0 2 * *"])
def test_a_bad_expression_is_refused(expression):
    with pytest.raises(ValidationError, match="Write a cron expression"):
        Worker(schedule=expression)


@pytest.mark.parametrize("zone", ["", "Lisbon", "Europe", "../UTC"])
def test_a_bad_time_zone_is_refused(zone):
    with pytest.raises(ValidationError, match="is not a time zone"):
        Worker(time_zone=zone)
