"""Print SQL that gives MySQL the time zones that the tests use.

conda-forge's server comes without the program that does this.
"""

from datetime import datetime, timezone
from zoneinfo import ZoneInfo

START, END = (int(datetime(x, 1, 1, tzinfo=timezone.utc).timestamp()) for x in (2020, 2030))


def insert(table, *values):
    print(f"INSERT INTO mysql.{table} VALUES {values!r};")


for zone, name in enumerate(("America/New_York", "Europe/Berlin"), 1):
    insert("time_zone", zone, "N")
    insert("time_zone_name", name, zone)
    offsets, last = [], None
    for moment in range(START, END, 3600):
        offset = int(datetime.fromtimestamp(moment, ZoneInfo(name)).utcoffset().total_seconds())
        if offset not in offsets:
            insert("time_zone_transition_type", zone, len(offsets), offset, len(offsets), "")
            offsets.append(offset)
        if offset != last:
            insert("time_zone_transition", zone, moment, offsets.index(last := offset))
