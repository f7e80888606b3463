"""Times that end in the name of a zone, such as EST."""

from typing import Any

import pyarrow.compute as pc

from heldout.readers.table.cells import Cells, as_mask, matches

NAMES_BY_OFFSET = {
    **{"-10:00": "HST", "-09:00": "AKST", "-08:00": "PST AKDT", "-07:00": "MST PDT", "-06:00": "MDT"},
    **{"-05:00": "EST CDT", "-04:00": "EDT", "-03:00": "ADT BRT", "+00:00": "UTC GMT WET"},
    **{"+01:00": "CET MEZ WEST WAT", "+02:00": "CEST MESZ EET SAST", "+03:00": "EEST MSK EAT"},
    **{"+08:00": "AWST HKT SGT", "+09:00": "JST KST", "+09:30": "ACST", "+10:00": "AEST", "+10:30": "ACDT"},
    **{"+11:00": "AEDT", "+12:00": "NZST", "+13:00": "NZDT"},
}
OFFSETS = {name: offset for offset, names in NAMES_BY_OFFSET.items() for name in names.split()}
# These name several zones, unless the column also has the other half of their year.
SETTLED_BY = {"CST": ("CDT", "-06:00"), "AST": ("ADT", "-04:00"), "BST": ("GMT", "+01:00")}
ENDING = r":[0-9][0-9](?:[.,][0-9]+)?(?:[ \x{202f}]?[AaPp][Mm])? (?P<zone>[A-Z]{3,5})$"


def with_offsets(cells: Cells) -> Any:
    """Return the values, with an offset in place of each name."""
    values = cells.values
    format = cells.declared.format or "%Z"
    if "%z" not in format.lower() or not matches(values, "[A-Z]{3}$").any():
        return values
    zones = pc.struct_field(pc.extract_regex(values, ENDING), "zone")
    names = set(zones.drop_null().unique().to_pylist())
    offsets = OFFSETS | {name: offset for name, (other, offset) in SETTLED_BY.items() if other in names}
    offsets |= cells.declared.zones
    for name in sorted(names):
        if name not in offsets:
            usual = SETTLED_BY[name][1] if name in SETTLED_BY else "+05:30"
            example = cells.setting(f'zones: {{{name}: "{usual}"}}')
            raise cells.fault(
                as_mask(pc.equal(zones, name)),
                f"whose zone is not known, or names several. Give its offset from UTC, as in {example}.",
            )
        values = pc.replace_substring_regex(values, f" {name}$", f" {offsets[name]}")
    return values
