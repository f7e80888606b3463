"""Opening pages in Chromium, and what every page must do there."""

import base64
import io
import re
import shutil
from contextlib import contextmanager
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
UNFOLD = "document.querySelectorAll('details').forEach(one => one.open = true)"
TOO_WIDE = """selector => [...document.querySelectorAll(selector)]
    .filter(one => one.scrollWidth > one.clientWidth + 1)
    .map(one => one.dataset.figure ?? one.innerText.slice(0, 60))"""
PANELS = """() => [...document.querySelectorAll('.panels img')]
    .map(one => [one.parentElement.dataset.figure, one.clientWidth / one.naturalWidth, one.src])"""
BROKEN_NUMBERS = """() => [...document.querySelectorAll('td:not(.text), td:not(.text) small')].flatMap(cell =>
    [...cell.childNodes].filter(node => node.nodeType === 3).flatMap(node =>
        [...node.data.matchAll(/[−+]?[0-9][0-9.,]*%?/g)].filter(found => {
            const range = new Range();
            range.setStart(node, found.index);
            range.setEnd(node, found.index + found[0].length);
            return range.getClientRects().length > 1;
        }).map(found => found[0])))"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def smallest_text(figure):
    """In pixels of the PNG, by what the SVG of the same figure says."""
    svg = figure.with_name(f"{figure.name}.svg").read_text()
    points = min(map(float, re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", svg)))
    with Image.open(figure.with_name(f"{figure.name}.png")) as image:
        return points * image.width / float(re.search(r'width="([\d.]+)pt"', svg)[1])


def is_cut(source):
    """Whether anything touches the edge of a panel, and so may go on beyond it."""
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("L"))
    return min(pixels[0].min(), pixels[-1].min(), pixels[:, 0].min(), pixels[:, -1].min()) < 160


def faults_of(browser, path):
    page, faults = browser.new_page(viewport=PHONE), []
    page.on("pageerror", lambda error: faults.append(f"script: {error}"))
    page.on("request", lambda one: one.url.startswith(("data:", path.as_uri())) or faults.append(one.url))
    page.goto(path.as_uri())
    page.evaluate(UNFOLD)
    if path.stat().st_size >= 3e6:
        faults.append("over 3 MB")
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        faults.append("wider than the phone")
    faults += [f"scrolls sideways: {one}" for one in page.evaluate(TOO_WIDE, ".scroll, .panels")]
    faults += [f"a number on two lines: {one}" for one in page.evaluate(BROKEN_NUMBERS)]
    for name, scale, source in page.evaluate(PANELS):
        figure = path.parent / "figures" / name
        if path.name == "report.html" and scale * smallest_text(figure) < 9.99:
            faults.append(f"small text: {name}")
        if is_cut(source):
            faults.append(f"cut off: {name}")
    for link in page.evaluate("[...document.links].map(one => one.getAttribute('href'))"):
        file, _, anchor = map(unquote, link.partition("#"))
        target = path.parent / file if file else path
        if not link.startswith(("http", "../index")) and not target.is_file():
            faults.append(f"no file: {link}")
        elif anchor and not file and not page.evaluate("id => !!document.getElementById(id)", anchor):
            faults.append(f"no target: {link}")
    page.close()
    return faults
