"""The last lines on the terminal: what failed, and what is not the real data."""

from typing import Any

RETRY = "snakemake --cores 2 -R probe"


def closing_lines(listing: list[dict[str, Any]]) -> list[str]:
    lines = [f"FAILED: {reason}" for one in listing for reason in one.get("reasons", [])]
    missing = [one for one in listing if "folder" in one]
    for one in missing:
        if one["replaces"]:
            what = (
                f"STAND-IN: {one['replaces']} could not be fetched, so {one['dataset']} ({one['kind']} "
                "data) takes its place."
            )
        else:
            what = f"UNAVAILABLE: {one['dataset']} could not be fetched, and has no stand-in."
        lines.append(f"{what} For the real data, put {', '.join(one['files'])} in {one['folder']}/.")
    if missing:
        lines.append(f"A mirror does as well (--config mirror=DIR). To try the network again: {RETRY}")
    return list(dict.fromkeys(lines))
