# SPDX-License-Identifier: GPL-2.0
"""The page's timeline, flame graphs and histogram. page.py runs each check."""

import json
import re

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

import exports
import text
from page_driver import Page, time_text

NAME_WIDTH = 170
FIRST_ROW_Y, ROW_HEIGHT = 36, 24
MATCH_COLOUR = (0xf0, 0x8c, 0xe8)

COUNT_PIXELS = """
const [canvas, colour] = arguments;
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return data.filter((_, i) => i % 4 === 0 && colour.every((c, k) => data[i + k] === c)).length;
"""
COUNT_BOXES = """
const draw = CanvasRenderingContext2D.prototype.fillRect;
window.boxes = 0;
CanvasRenderingContext2D.prototype.fillRect = function (...box) { boxes++; draw.apply(this, box); };
"""


def click_longest_pause(page: Page, y: int) -> None:
    """Works out where it lies when the timeline shows everything."""
    share, duration_ns = page.query(
        "SELECT (p.start_ns + p.duration_ns / 2.0 - s.start_ns) / s.duration_ns,"
        " p.duration_ns FROM pauses p, stats s ORDER BY p.duration_ns DESC")
    width = page.find("#timeline canvas").size["width"] - NAME_WIDTH
    page.point("timeline", round(NAME_WIDTH + share * width), y).click().perform()
    assert page.text("#details h3") == f"GC pause {duration_ns / 1e6:.1f} ms"


def rows(page: Page, typed: str) -> list[str]:
    page.type("#thread-filter", typed)
    return [label for label in page.labels("timeline") if label.endswith("]")]


def use_zoom(page: Page) -> None:
    page.find("#zoom-reset").click()
    whole, picture = page.text("#range"), page.picture("timeline")
    page.find("#zoom-in").click()
    half = page.text("#range")
    assert half != whole and page.picture("timeline") != picture
    page.point("timeline", 600, 100).click_and_hold().move_by_offset(-50, 0).release().perform()
    assert page.text("#range") != half and page.text("#range").split()[0] == half.split()[0]
    page.find("#timeline").send_keys("-")
    assert page.text("#range") == whole
    origin = ScrollOrigin.from_element(page.find("#timeline"))
    ActionChains(page.driver).key_down(Keys.CONTROL).scroll_from_origin(origin, 0, -120) \
        .key_up(Keys.CONTROL).perform()
    page.settle()
    assert page.text("#range") != whole
    page.find("#zoom-reset").click()
    assert page.text("#range") == whole


def use_selection(page: Page) -> None:
    page.type("#thread-filter", "worker-0[1000]")
    page.find("#timeline").send_keys(Keys.HOME)
    click_longest_pause(page, FIRST_ROW_Y)
    assert "Held up by" in page.text("#details") and "handle_" in page.text("#details .stack")
    page.find("#timeline").send_keys(Keys.DOWN)
    assert page.text("#details h3") == "worker-0[1000]"
    click_longest_pause(page, FIRST_ROW_Y + ROW_HEIGHT)
    page.find("#timeline").send_keys(Keys.DOWN, "n")
    assert "GET /orders/0" in page.text("#details")
    for _ in range(4):
        page.find("#timeline").send_keys("n")
    assert page.text("#details h3").startswith(("Blocked", "No CPU"))
    assert page.texts("#details li")[0].split() == ["run_query", "db.c:7"]


def use_histogram(page: Page) -> None:
    count, longest_ns = page.query("SELECT count(*), max(duration_ns) FROM pauses")
    assert sum(int(bar.text) for bar in page.all("#histogram .count")) == count
    page.all("#histogram button:enabled")[-1].send_keys(Keys.ENTER)
    assert page.text("#details h3") == f"GC pause {longest_ns / 1e6:.1f} ms"


def use_search(page: Page) -> None:
    def lit() -> int:
        page.settle()
        return page.run(COUNT_PIXELS, page.find("#flame canvas"), MATCH_COLOUR)

    stacks = exports.folded(page.capture, "wait")
    share = sum(value for stack, value in stacks.items() if "handle_c" in stack) / sum(
        stacks.values())
    page.scroll_to("#flame")
    assert not lit()
    page.type("#search", "next_request")
    assert page.text("#matches") == "No matches shown"
    page.find("#hide-idle").click()
    assert page.text("#matches").startswith("Matches")
    page.type("#search", " HANDLE_C ")
    assert page.text("#matches").endswith(f", {share:.1%}") and lit()


def use_flame(page: Page) -> None:
    page.type("#search")
    page.find("#flame-cpu").click()
    total, = page.query("SELECT sum(weight_ns) FROM samples")
    assert re.fullmatch(rf"all: {total / 1e9:.2f} s \(\S+ to \S+ s\), 100.0%",
                        page.text("#flame-status"))

    # The page works out ranges by itself, and they must be the report's.
    evidence = page.find("#evidence").get_attribute("textContent") or ""
    value, ends, function = re.findall(r"(\S+ m?s) +(\S.* to \S+ m?s) +\d+% +(handle_.)",
                                       evidence)[0]
    page.type("#search", function)
    assert page.text("#matches").startswith(f"Matches: {value} ({ends}), ")
    page.type("#search")
    whole = page.picture("flame")
    page.point("flame", 10, 4 * 18 + 9).click().perform()
    assert page.text("#flame-status").startswith("handle_") and page.picture("flame") != whole
    page.find("#flame").send_keys(Keys.ESCAPE, Keys.DOWN, Keys.DOWN)
    assert page.text("#flame-status").startswith("main: ")


def check_use(page: Page) -> None:
    page.load_synthetic("--spans 600 --tangles 3")
    for step in [use_zoom, use_selection, use_histogram, use_search, use_flame]:
        step(page)
    light = page.picture("timeline")
    page.find("#theme").click()
    assert page.picture("timeline") != light


def check_odd(page: Page) -> None:
    page.load_synthetic("--odd --threads 13 --spans 600")
    assert "default-src 'none'" in (page.find("meta[http-equiv]").get_attribute("content") or "")
    text.assert_inert(page.html.replace("\t", ""))
    assert len(page.all("script")) == 2 and "</script><b>x" in page.driver.title
    assert "<" not in re.findall(r'(?s)id="data">(.*)</script>\n<script>', page.html)[0]
    assert any(name in page.text("#finder") for name in text.SHOWN - text.KEPT | {"</script>"})
    timeline, names = page.find("#timeline"), set()
    timeline.send_keys("0", Keys.HOME)
    for _ in range(13):
        timeline.send_keys(Keys.DOWN)
        names.add(page.text("#details h3").rsplit("[", 1)[0])
        timeline.send_keys("n")
        names.add("key " + page.facts().get("Key", ""))
    assert not page.all("b")
    assert names >= text.SHOWN | {text.NO_NAME} | {"key " + name for name in text.SHOWN}, names
    page.type("#search", "</script>")
    assert page.text("#matches").startswith("Matches")


def check_empty(page: Page) -> None:
    page.load_synthetic("--spans 0")
    assert "Nothing stalled" in page.text("#all-clear")
    assert "No pauses" in page.text("#histogram")
    page.find("#timeline").send_keys("+", "n", Keys.DOWN, "p", Keys.ENTER)
    page.point("flame", 10, 10).click().perform()
    page.find("#flame").send_keys(Keys.DOWN, Keys.LEFT, Keys.ENTER)


def check_large(page: Page) -> None:
    page.load_synthetic("--threads 500 --spans 120000")
    data = json.loads(re.findall(r'(?s)id="data">(.*?)</script>', page.html)[0])
    lengths = data["spans"][2::8]
    assert len(lengths) == 100000 + data["spansCounts"][1]
    assert page.text("#timeline-caps") == f"Showing the longest {len(lengths):,} of 120,000 spans."
    assert (sum(lengths),) == page.query("SELECT sum(duration_ns) FROM (SELECT duration_ns"
                                         f" FROM spans ORDER BY 1 DESC LIMIT {len(lengths)})")

    # Only what is in sight is drawn.
    page.settle()
    page.run(COUNT_BOXES)
    page.find("#zoom-reset").click()
    page.settle()
    assert 100 < page.run("return boxes") < 10000

    page.type("#thread-filter", "worker-499")
    click_longest_pause(page, FIRST_ROW_Y)
    page.find("#timeline").send_keys("+", Keys.DOWN)
    assert page.text("#details h3") == "worker-499[1499]"


def check_parts(page: Page) -> None:
    """A wait's blocked and queued time are two lengths, wherever it is chosen."""
    page.load_synthetic(sql="""
        DELETE FROM spans; DELETE FROM samples; DELETE FROM pauses;
        DELETE FROM waits WHERE rowid != (SELECT min(rowid) FROM waits WHERE cause = 'disk');
        UPDATE waits SET blocked_ns = 70000000, runqueue_ns = 30000000, weight_ns = 100000000""")
    assert page.text("#details h3") == "Blocked 70.0 ms"
    page.find("#timeline").send_keys(Keys.HOME, Keys.DOWN, "n")
    assert page.text("#details h3") == "Blocked 70.0 ms: disk, then No CPU 30.0 ms: runqueue"
    assert page.facts()["Stall"] == "Blocked 70.0 ms"


def check_thread_filter(page: Page) -> None:
    """One thread has the process's name, and another had a different one at first."""
    page.load_synthetic(sql="""
        INSERT INTO strings VALUES (90002, 'launcher');
        UPDATE threads SET comm = (SELECT comm FROM coverage) WHERE tid = 1000;
        UPDATE threads SET comm = 90002 WHERE tid = 1006""")
    assert page.text("#stall-sentence").startswith("worker-6[1006]")
    for typed in ["server", "1000", " SERVER "]:
        assert len(rows(page, typed)) == 8, typed
    for typed in ["worker-6", "worker-6[1006] ", "launcher", "1006", "server worker-6"]:
        assert rows(page, typed) == ["worker-6[1006]"], typed


def check_hidden_matches(page: Page) -> None:
    """A span sleeps where its thread is mostly idle."""
    page.load_synthetic("--spans 3000 --threads 1", """
        INSERT INTO waits SELECT * FROM waits WHERE blocked_ns = 10000000 LIMIT 1;
        UPDATE waits SET start_ns = (SELECT start_ns + duration_ns FROM stats), cause = 'sleep',
            blocked_ns = 305000000, weight_ns = 305000000 WHERE rowid = last_insert_rowid();
        UPDATE waits SET cause = 'sleep' WHERE blocked_ns = 10000000;
        UPDATE spans SET start_ns = (SELECT start_ns + duration_ns - 1000 FROM stats), depth = 0,
            duration_ns = 306000000, running_ns = 1000000, blocked_ns = 305000000 WHERE rowid = 1;
        UPDATE stats SET duration_ns = duration_ns + 400000000""")
    idle_ns, = page.query("SELECT sum(weight_ns) FROM waits WHERE blocked_ns = 10000000")
    page.type("#search", "next_request ")
    assert page.text("#matches").startswith("Matches: 305.0 ms, ")
    assert page.text("#flame-hidden-text") == (
        f"{time_text(idle_ns)} of matching waits are hidden as probably idle.")
    page.find("#show-idle").click()
    assert page.text("#matches").startswith(f"Matches: {time_text(idle_ns + 305e6)}, ")


def check_span_colours(page: Page) -> None:
    """A span's blocked time can have any cause, so it has the colour of none."""
    page.load_kept("format-1.db")
    page.find("#stalls h3 + a").click()
    colours = "return [...document.querySelectorAll(arguments[0])].map((i) => i.style.background)"
    names = [name for name in page.facts() if name in ("Running", "Run queue", "Blocked", "Paused")]
    blocked = page.run(colours, "#details .parts i")[names.index("Blocked")]
    assert "lock" in page.texts("#legend li") and blocked not in page.run(colours, "#legend i")
    page.type("#search", "read_from_archive")
    assert re.match(r"Matches: 30[45]\.\d ms, ", page.text("#matches")), page.text("#matches")


def check_quiet(page: Page) -> None:
    page.load_synthetic(sql="DELETE FROM waits WHERE blocked_ns != 10000000; DELETE FROM spans;"
                            "DELETE FROM pauses")
    assert "Nothing stalled" in page.text("#all-clear")
    page.scroll_to("#flame")
    assert page.labels("flame") == ["All the waits are probably idle"]
    assert page.text("#flame-hidden-text").endswith("s of waits are hidden as probably idle.")
    page.find("#show-idle").click()
    assert "next_request" in page.labels("flame")
