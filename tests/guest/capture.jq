# SPDX-License-Identifier: GPL-2.0
#
# For "expect" in helpers.bash. A check gives true, or stops with the value that it found.

def records($type): map(select(.type == $type));
def pauses: records("pause");
def waits: records("wait");
def stats: records("stats")[0];
def of($pid): map(select(.pid == $pid));
def total(field): map(field) | add;

def must(condition; $expected):
	if condition then true else error("expected \($expected), got \(tojson[:1500])") end;

def equals($value): must(. == $value; $value | tojson);
def at_least($value): must(type == "number" and . >= ($value + 0); "at least \($value)");
def at_most($value): must(type == "number" and . <= $value; "at most \($value)");

# On a debugging kernel, what lies between a workload's clock and ours takes many times longer.
def patience: $ENV.PATIENCE // 1 | tonumber;
def near($value; $percent):
	([$percent * patience, 50] | min) as $allowed |
	must(type == "number" and (. - $value | fabs) <= $value * $allowed / 100;
		"\($value) within \($allowed)%");

# Unlike "all", it does not hold for an empty array.
def each(check): must(length > 0; "something to check"), (.[] | check);

def in_order($names):
	reduce (. // [])[] as $frame ($names; if .[0] == $frame then .[1:] else . end) == [];

# The stack has these frames, innermost first, with any others between them.
def has_frames($names): must(in_order($names); "a stack with \($names | join(" < "))");

def named($comm): map(select(.comm == $comm));
def caused($cause): map(select(.cause == $cause));
def under($function): map(select(.stack // [] | index([$function])));

def spans: records("span");
def labelled($name): map(select(.["label"] == $name));
def parts_add_up: spans | map(select(.end_tid | not)) |
	each(.duration_ns as $all | .running_ns + .runqueue_ns + .blocked_ns + .paused_ns | equals($all));
