# SPDX-License-Identifier: GPL-2.0
"""Checks what one output makes of odd names. Usage: text.py CHECK CAPTURE"""

import json
import sys
import unicodedata

import exports

# The names in tests/tools/synthesize.c, as data and as they are shown to people.
KEPT = {"cut \\xe2\\x82", 'say "hi"', "back\\slash", "two\nlines", "a;b", "x) y", "\033[31mred",
        "</script><b>x", "<!--<script", "worker 3", "\u202eltr"}
SHOWN = {name.replace("\n", "\\n").replace("\033", "\\x1b").replace("\u202e", "\\u202e")
         for name in KEPT}
NO_NAME = "[no name]"


def assert_inert(text):
    acting = {c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")}
    assert not acting, acting


def strings_in(value):
    if isinstance(value, (dict, list)):
        items = value.values() if isinstance(value, dict) else value
        return set().union(*map(strings_in, items))
    return {value} if isinstance(value, str) else set()


def check_json(capture):
    rows, events = exports.records(capture), exports.trace(capture)
    assert {row.get("comm", "") for row in rows["thread"]} == KEPT | {""}
    assert KEPT <= {row.get("key") for row in rows["span"]}
    assert KEPT <= {row["label"] for row in rows["span"]}
    assert KEPT <= {name for row in rows["cpu"] for name in row.get("stack", [])}

    spans = [event for event in events if event.get("cat") == "span"]
    assert KEPT <= {event["name"] for event in spans}
    assert KEPT <= {event["args"].get("key") for event in spans}
    assert KEPT <= {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    exports.check_nesting(events)

    for command in [["summarize"], ["diff", capture]]:
        assert KEPT <= strings_in(json.loads(exports.stallctl(*command, capture, "--json")))


def check_folded(capture):
    names = {name.replace(";", ":") for name in SHOWN} | {NO_NAME}
    stacks = [stack for stack in exports.folded(capture, "cpu") if stack[1:] != ("[no stack]",)]
    assert {stack[0] for stack in stacks} == names
    assert {stack[1:] for stack in stacks} == {
        ("main", "serve", name.replace("worker 3", "worker_3")) for name in names}


def check_pprof(capture):
    samples = exports.pprof_samples(capture, "wait")
    for label in ["thread", "span", "key"]:
        assert SHOWN <= {labels.get(label) for _, labels, _ in samples}, label
    assert SHOWN <= {name for _, _, functions in samples for name in functions}
    assert_inert(exports.pprof(capture, "wait", "-raw"))


def check_totals(capture):
    exports.check_totals(capture)


def check_terminal(capture):
    for command in [["report", "--all", "--stacks"], ["summarize"], ["diff", capture]]:
        text = exports.stallctl(*command, capture).decode()
        assert_inert(text)
        assert "two\nlines" not in text
        assert any(name in text for name in SHOWN - KEPT), command


if __name__ == "__main__":
    globals()["check_" + sys.argv[1]](sys.argv[2])
