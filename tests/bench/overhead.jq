# SPDX-License-Identifier: GPL-2.0
#
# Turns the lines that "overhead" prints into a table with tabs.

def cost: .result | .busy_ns / .operations;
def tenths: . * 10 | round / 10;
def shown(value): [value?][0] // "-";

. as $rows |
def find($work; $tracer): $rows[] | select(.work == $work and .tracer == $tracer);
def added: cost - (find(.work; "none") | cost);

["WORK", "TRACER", "COST", "ADDED", "SLOWER", "OFFCPUTIME/THIS", "EVENTS", "STACKS", "LOST", "BYTES/OP",
	"PEAK MIB"],
(.[] | [
	.work, .tracer, (cost | round),
	shown(select(.tracer != "none") | added | round),
	shown(select(.tracer != "none") | "\(100 * added / (cost - added) | tenths)%"),
	shown(select(.tracer != "none" and added >= 1) | (find(.work; "offcputime") | added) / added | tenths),
	shown(.delivered.events), shown(.delivered.stacks), shown(.delivered.lost),
	shown(select(.result.all_operations > 100) | .delivered.bytes / .result.all_operations * 100 | round / 100),
	shown(select(.result.peak_kb > 0) | .result.peak_kb / 1024 | round)
]) | @tsv
