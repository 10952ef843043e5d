"""Joda-Time's zones, fields and patterns. A time is a count of milliseconds since 1970."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from zoneinfo import ZoneInfo

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import DataVecRecord

FIELDS: dict[str, Callable[[datetime], int]] = {
    "era": lambda time: 1,
    "centuryOfEra": lambda time: time.year // 100,
    "year": lambda time: time.year,
    "yearOfEra": lambda time: time.year,
    "yearOfCentury": lambda time: time.year % 100,
    "weekyear": lambda time: time.isocalendar().year,
    "weekyearOfCentury": lambda time: time.year % 100,  # so in Joda 2.2, which DataVec brings
    "weekOfWeekyear": lambda time: time.isocalendar().week,
    "monthOfYear": lambda time: time.month,
    "dayOfYear": lambda time: time.timetuple().tm_yday,
    "dayOfMonth": lambda time: time.day,
    "dayOfWeek": lambda time: time.isoweekday(),
    "halfdayOfDay": lambda time: time.hour // 12,
    "hourOfDay": lambda time: time.hour,
    "hourOfHalfday": lambda time: time.hour % 12,
    "clockhourOfDay": lambda time: time.hour or 24,
    "clockhourOfHalfday": lambda time: time.hour % 12 or 12,
    "minuteOfDay": lambda time: time.hour * 60 + time.minute,
    "minuteOfHour": lambda time: time.minute,
    "secondOfDay": lambda time: FIELDS["minuteOfDay"](time) * 60 + time.second,
    "secondOfMinute": lambda time: time.second,
    "millisOfDay": lambda time: FIELDS["secondOfDay"](time) * 1000 + time.microsecond // 1000,
    "millisOfSecond": lambda time: time.microsecond // 1000,
}

_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)
_LETTERS = {"G": "era", "C": "centuryOfEra", "Y": "year", "y": "year", "x": "weekyear", "w": "weekOfWeekyear"}
_LETTERS |= {"M": "monthOfYear", "D": "dayOfYear", "d": "dayOfMonth", "e": "dayOfWeek", "E": "dayOfWeek"}
_LETTERS |= {"a": "halfdayOfDay", "H": "hourOfDay", "k": "clockhourOfDay", "K": "hourOfHalfday"}
_LETTERS |= {"h": "clockhourOfHalfday", "m": "minuteOfHour", "s": "secondOfMinute"}
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_WORDS = {"M": dict(enumerate(_MONTHS.split(), 1)), "E": dict(enumerate(_WEEKDAYS.split(), 1))}
_WORDS |= {"a": {0: "AM", 1: "PM"}, "G": {1: "AD"}}
_RANGES = {"w": (1, 53), "D": (1, 366), "e": (1, 7), "H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12)}
_AMERICAN_ZONES = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}
_ZONE_PATTERNS = {"Z": r"Z|[-+]\d\d(?::?\d\d)?", "ZZZ": r"[\w/+-]+", "z": "UTC?|GMT|[ECMP][SD]T"}


class DateTimeZone(str):
    """A zone's id, such as ``"Europe/Berlin"`` or ``"+02:00"``. Plain text does as well."""

    UTC = "UTC"

    @classmethod
    def forID(cls, name: str) -> "DateTimeZone":
        """The zone called ``name``."""
        zone_named(name)
        return cls(name)

    forTimeZone = forID

    @classmethod
    def forOffsetHoursMinutes(cls, hours: int, minutes: int = 0) -> "DateTimeZone":
        """The zone that is always so far ahead of UTC."""
        return cls.forID(f"{'-' if min(hours, minutes) < 0 else '+'}{abs(hours):02}:{abs(minutes):02}")

    forOffsetHours = forOffsetHoursMinutes


class DateTimeFieldType(DataVecRecord):
    """A part of a time: ``DateTimeFieldType.hourOfDay()``."""

    fieldType: str
    signatures = ("fieldType",)


for _name in FIELDS:
    setattr(DateTimeFieldType, _name, staticmethod(partial(DateTimeFieldType, _name)))


@cache
def zone_named(name: str) -> tzinfo:
    """The zone with this id or offset."""
    if name in ("UTC", "UT", "GMT", "Z", "z"):
        return UTC
    try:
        if offset := re.fullmatch(r"([-+])(\d\d):?(\d\d)?", name):
            return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ConversionError(f"there is no time zone {name!r}") from None


def time_at(millis: int, zone: str) -> datetime:
    """What the clocks of ``zone`` showed."""
    try:
        return (_EPOCH + millis * _MILLISECOND).astimezone(zone_named(zone))
    except OverflowError:
        raise ValueError(f"{millis} milliseconds from 1970 is not within the years 1 to 9999") from None


def millis_of(time: datetime, zone: str) -> int:
    """The inverse of `time_at`, where ``time`` has no zone of its own. A repeated hour is taken the first time."""
    aware = time if time.tzinfo else time.replace(tzinfo=zone_named(zone))
    millis = (aware - _EPOCH) // _MILLISECOND
    if not time.tzinfo and time_at(millis, zone).utcoffset() != aware.utcoffset():
        raise ValueError(f"the clocks of {zone} skipped {time}")
    return millis


@cache
def tokens_of(pattern: str) -> list[tuple[str, str]]:
    """The parts of a pattern: each is a run of one letter, or else literal text."""
    tokens = []
    for match in re.finditer(r"(?s)(([a-zA-Z])\2*)|'((?:[^']|'')*)'?|(.)", pattern):
        if match[1] and match[2] not in (*_LETTERS, "S", "Z", "z"):
            raise ConversionError(f"the time pattern {pattern!r} has the unknown letter {match[2]!r}")
        tokens.append((match[1] or "", "" if match[1] else match[4] or match[3].replace("''", "'") or "'"))
    return tokens


def has_words(pattern: str) -> bool:
    """Whether the pattern depends on a language."""
    return any(_is_word(run) for run, _ in tokens_of(pattern))


def format_time(millis: int, pattern: str, zone: str) -> str:
    """
    >>> format_time(0, "EEE d MMMM yy, h:mm a ZZ", "Asia/Tokyo")
    'Thu 1 January 70, 9:00 AM +09:00'
    """
    time = time_at(millis, zone)

    def shown(run: str) -> str:
        if run[0] == "S":
            return f"{time.microsecond // 1000:03}".ljust(len(run), "0")[: len(run)]
        if run[0] in "Zz":
            offset = time.strftime("%z")[:5]
            if run.startswith("zzzz"):
                raise ConversionError("the long names of time zones, zzzz, are not supported")
            return {"Z": offset, "ZZ": f"{offset[:3]}:{offset[3:]}"}.get(run, zone if "Z" in run else f"{time:%Z}")
        value = FIELDS[_LETTERS[run[0]]](time)
        if _is_word(run):
            return _WORDS[run[0]][value][: None if len(run) > 3 else 3]
        return f"{value % 100 if run in ('yy', 'YY', 'xx') else value:0{len(run)}}"

    return "".join(shown(run) if run else literal for run, literal in tokens_of(pattern))


def parse_time(text: str, pattern: str, zone: str) -> int:
    """
    >>> parse_time("2 jan 1970", "dd MMM yyyy", "+01:00")
    82800000
    """
    match = _expression(pattern).fullmatch(text)
    if match is None:
        raise ValueError(f"{text[:40]!r} is not a time of the form {pattern}")
    values: dict[str, int] = {}
    for run, piece in zip((run for run, _ in tokens_of(pattern) if run), match.groups(), strict=True):
        if run[0] in "Zz":
            is_american = run[0] == "z" and piece[0] in _AMERICAN_ZONES
            zone = f"America/{_AMERICAN_ZONES[piece[0]]}" if is_american else piece
        else:
            values[{"Y": "y", "E": "e"}.get(run[0], run[0])] = _value(run, piece)
    try:
        return millis_of(_assembled(values), zone)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text[:40]!r} is not a valid time of the form {pattern}: {error}") from None


def _is_word(run: str) -> bool:
    return run[:1] in _WORDS and run not in ("M", "MM")


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    """Joda reads as many digits as a field may have, and never gives one back."""
    tokens, pieces = tokens_of(pattern), []
    for (run, literal), (following, _) in zip(tokens, [*tokens[1:], ("", "")], strict=True):
        runs_on = following and following[0] not in "Zz" and not _is_word(following)
        if not run:
            pieces.append(re.escape(literal))
        elif run[0] in "Zz":
            pieces.append(f"({_ZONE_PATTERNS['z' if run[0] == 'z' else 'ZZZ' if len(run) > 2 else 'Z']})")
        elif _is_word(run):
            pieces.append(f"({'|'.join(f'{word}|{word[:3]}' for word in _WORDS[run[0]].values())})")
        elif run[0] == "S" or (run[0] in "yYx" and runs_on):
            pieces.append(f"([0-9]{{1,{len(run)}}}+)")
        else:
            pieces.append(f"([0-9]{{1,{9 if run[0] in 'yYx' else {'D': 3, 'e': 1}.get(run[0], 2)}}}+)")
    return re.compile("".join(pieces), re.IGNORECASE)


def _value(run: str, piece: str) -> int:
    if _is_word(run):
        return next(number for number, word in _WORDS[run[0]].items() if word.lower().startswith(piece.lower()))
    if run[0] == "S":
        return int(piece.ljust(3, "0")[:3])
    if run in ("yy", "YY", "xx") and len(piece) == 2:  # one of the last 80 years, or of the next 20
        earliest = date.today().year - 80
        return earliest + (int(piece) - earliest) % 100
    return int(piece)


def _assembled(values: dict[str, int]) -> datetime:
    """Fields are set from the largest to the smallest, so that of two which disagree the smaller wins."""
    for letter, (low, high) in _RANGES.items():
        if not low <= values.get(letter, low) <= high:
            raise ValueError(f"{_LETTERS[letter]} must be from {low} to {high}")
    day = date(values.get("y", 2000 if values.keys() & set("MwDde") else 1970), values.get("M", 1), 1)
    if values.keys() & set("xw"):
        year, week, weekday = day.isocalendar()
        day = date.fromisocalendar(values.get("x", year), values.get("w", week), weekday)
    if "D" in values:
        day = date(day.year, 1, 1) + timedelta(values["D"] - 1)
    day = day.replace(day=values.get("d", day.day))
    day += timedelta(values.get("e", day.isoweekday()) - day.isoweekday())
    hour = values.get("H", values.get("k", 12 * values.get("a", 0))) % 24
    hour = hour // 12 * 12 + values.get("h", values.get("K", hour)) % 12
    return datetime(
        day.year, day.month, day.day, hour, values.get("m", 0), values.get("s", 0), values.get("S", 0) * 1000
    )
