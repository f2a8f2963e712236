from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.crew.cells import parse_kg, parse_moment
from edge.crew.importing import new_entries
from edge.crew.sheet import read_sheet
from edge.errors import UserError
from edge.store import extractions, schema
from edge.store.database import empty_database
from edge.store.summaries import Records

CAMERAS = {("rio-motagua", "north"): ZoneInfo("America/Guatemala")}
CLEAN = [("2026-11-03T20:30:00.000Z", 1250.5), ("2026-11-14T15:05:00.000Z", 80)]


@pytest.fixture
def take(tmp_path):
    def take(text, cameras=CAMERAS):
        (tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        entries = new_entries(
            read_sheet(tmp_path / "a.csv"), cameras, lambda *key: Records.of(db, schema.metadata, *key), 1.8e9
        )
        extractions.save(db, entries)
        return [(entry.at, entry.kg) for entry in entries]

    with empty_database() as db:
        yield take


@pytest.mark.parametrize(
    "text",
    [
        "time,kg\n2026-11-03 14:30,1250.5\n2026-11-14T15:05Z,80\n",
        '\ufeffWeighbridge, November;;\r\n\r\n KG ;Time;Note\r\n1.250,5;03.11.2026 14:30;"a;\nb"\r\n'
        ";;\r\n80;14.11.26 9:05;\r\n1.330,5;TOTAL;\r\n",
        'Date,Time,Weight (kg),Site\n11/3/2026,2:30 PM,"1,250.5 kg",Río Motagua\n11/14/2026,9:05:00 AM,80,\n',
        "sep=;\ntime;kg;camera\n03/11/2026 14:30;1 250,50;NORTH\n14/11/2026 09:05;80;north\n14/11/2026 09:05;80;north",
        "time;kg\n3 November 2026 14:30;1,2505E+03\n14-Nov-26 09:05;8.0e+01",
        "time\tkg\r2026/11/03 14:30\t1250,5\r2026-11-14 22:05+07:00\t80.0\r",
    ],
)
def test_a_sheet_as_it_is_really_saved_gives_the_same_entries_once(take, text):
    assert take(text) == CLEAN
    assert take(text) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time;kg\n2026-11-03;5\n\n2026-11-04;1.250", r"row 4: .*1.25 kg or 1250 kg"),
        ("time,kg\n03/11/2026,5", "row 2: .*the day may come first or the month"),
        ("time,kg\n2026-11-03,12,5", "row 2 has more cells"),
        (
            "time,kg\n2026-11-03,-5\n2026-11-31,5\n2026-11-04,\n2062-01-01,5",
            "row 2: .*\n.*row 3: .*\n.*row 4: .*\n.*row 5: .*future",
        ),
        ("time,kg,camera\n2026-11-03,5,south", "row 2: no camera fits"),
        ("time,kg,KG\n", "two columns for kg"),
        ("when,weight\n", "no row of headings"),
        ("time,kg,note\n2026-11-03,5,río".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_by_its_row(take, text, cause):
    with pytest.raises(UserError, match=cause):
        take(text)


def test_two_loads_at_one_time_count_both_but_a_changed_weight_is_queried(take):
    assert len(take("time,kg\n2026-11-03,5\n2026-11-03,7")) == 2
    assert len(take("time,kg\n2026-11-03,5\n2026-11-03,7\n2026-11-03,9")) == 1
    with pytest.raises(UserError, match=r"row 2: .* is already stored"):
        take("time,kg\n2026-11-03,6")
    with pytest.raises(UserError, match="several cameras fit"):
        take("time,kg\n2026-11-09,6", CAMERAS | {("rio-motagua", "south"): ZoneInfo("UTC")})


@given(st.text("0123456789.,:/- TZ+apmkg", max_size=25))
def test_any_cell_is_read_or_refused_in_words(text):
    for read in (parse_kg, lambda cell: parse_moment(cell, ZoneInfo("UTC"))):
        try:
            assert isinstance(read(text), float)
        except ValueError as error:
            assert "write" in str(error)
