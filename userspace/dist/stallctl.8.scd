stallctl(8) "stallsnoop @VERSION@"

# NAME

stallctl - find out why a process stalled

# SYNOPSIS

*stallctl* _SUBCOMMAND_ [_OPTION_...]

*stallctl* [_SUBCOMMAND_] *-h*|*--help*

*stallctl* *-V*|*--version*

# DESCRIPTION

*stallctl* records garbage-collection pauses, waits and CPU samples through the
stallsnoop kernel module, with no change to the traced program, and explains the
stalls among them. It loads the module if need be. Tracing needs root, in the
host's namespaces. Reading a capture needs neither root nor the module.

A _TIME_ takes us, ms, s, m, h, d or w, with fractions or several units, as in
1.5s or 1m30s; a bare number is seconds. A _SIZE_ takes K, M, G or T, also
written Mi, MB or MiB, and all are powers of 1024. A capture's _FILE_ is
stallsnoop.db unless given.
Defaults are in parentheses.

# SUBCOMMANDS

## record [TARGET] [OPTION...] [-- COMMAND...]

Record into a capture until Ctrl-C, the time given, or the end of _COMMAND_ or of
the processes given by ID. _COMMAND_ starts once tracing is live, and gets
SIGTERM if the time runs out. A long finish shows its progress, and a further
Ctrl-C then writes the rest without names. Takes the *TRACING OPTIONS*.

*-o*, *--output* _FILE_
	The capture. An older one becomes _FILE_.old. See *CAPTURES*.

*-d*, *--duration* _TIME_
	Stop after this long.

## report [OPTION...] [FILE...]

Say what stalled and why, the most harmful first. Takes the *SELECTION OPTIONS*.

Given several files, a directory or events, it groups the stalls by fingerprint,
and says on which hosts, how often and since when. Events are the lines of
*start --events*, *watch --json* or *journalctl -o json*. A stall that is in
several files counts once. Given the captures from both ends of a TCP connection,
a chain goes on at the other host.

*--min* _TIME_
	Count every wait this long that holds somebody up. Without it, the least
	length depends on the kind of wait.

*--json*
	Write one JSON object, with every stall unless *--top* is given.

*--top* _N_
	How many stalls, and rows of each table (5).

*--all*
	Hide nothing as short or probably idle, and lift the default of *--top*.

*--stacks*
	Show whole stacks.

*--goroutine* _ID_
	This goroutine only.

*--by-goroutine*
	Keep goroutines apart when grouping.

## watch [TARGET] [OPTION...] [-- COMMAND...]

Explain each stall as it happens. Takes those *TRACING OPTIONS* that its help
lists.

*--min* _TIME_
	As for *report*.

*--json*
	Write each stall as a line of JSON.

*--idle*
	Show waits that are probably idle too.

*--stacks*
	Show whole stacks.

*-d*, *--duration* _TIME_
	Stop after this long.

## gc [TARGET] [OPTION...] [-- COMMAND...]

Print each stop-the-world pause as it happens. Takes those *TRACING OPTIONS* that
its help lists.

*-t*, *--time*
	Show the time of day.

*--stacks*
	Explain each pause.

*-d*, *--duration* _TIME_
	Stop after this long.

## summarize [OPTION...] [FILE]

Sum up spans by label and key.

*--top* _N_
	How many keys in a list (10; in JSON, 1000).

*--json*
	Print one JSON object.

## diff [OPTION...] BEFORE AFTER

Compare two captures by label, cause and stack, and say which stalls are new,
gone, better or worse.

*--check*
	Exit with 3 if any stall is new or worse.

*--tolerance* _TIME_
	Take a change that costs less than this in all for noise (100ms).

*--top* _N_
	How many changes in a list (10; in JSON, 1000).

*--json*
	Print one JSON object.

## export --format FORMAT [OPTION...] [FILE]

Write a capture in another tool's format. Takes the *SELECTION OPTIONS*.

*-f*, *--format* _FORMAT_
	jsonl, folded, pprof, trace or html.

*-e*, *--event* _EVENT_
	wait, cpu, alloc or pause (wait; for jsonl, all).

*-o*, *--output* _OUT_
	Write here, not to standard output. The file is made private.

## extract [OPTION...] [FILE]

Save one stall and its chain, and nothing of other processes. *report* gives the
same verdict for the extract as for the whole capture. Takes the *SELECTION
OPTIONS*.

*-s*, *--stall* _WHICH_
	The time that its entry in the report begins with, its place there, or its
	fingerprint (1).

*-o*, *--output* _OUT_
	A capture, or a page if the name ends in .html (stall.db). The file is made
	private.

*--min* _TIME_
	As it was given to *report*.

## start [TARGET] [OPTION...]

Record in the background, keeping a window of the last few minutes. Returns once
tracing is live. There is one background recorder, and other recordings can run
beside it. Takes the *TRACING OPTIONS*.

*--keep* _TIME_
	How far back the window reaches (10m).

*--max-size* _SIZE_
	The most disk space for the window (256M). Automatic dumps come on top.

*--directory* _DIR_
	Where the window is (/var/lib/stallsnoop).

*--metrics* _FILE_
	Keep this file current for node_exporter's textfile collector.

*--events* _FILE_
	Append a line of JSON to this file or FIFO for each stall. A storm is
	summarized. The file may be rotated in any way, and a new one is private.

*--no-journal*
	Under systemd, do not make each stall an entry in the journal.

*--dump-on* _TIME_
	Save a capture in _DIR_/dumps around any pause or stall this long.

*--max-dumps* _N_
	How many of those to keep (10).

*--foreground*
	Do not detach.

## dump [OPTION...]

Save the window as a capture, with the stalls that are still in progress.
Recording goes on. It also works after the recorder has stopped or crashed. The
window reaches across restarts and reboots.

*--last* _TIME_
	Only this much of the window, counted back from its end or from *--to*.

*--from* _WHEN_
	Begin at this time, written as under *SELECTION OPTIONS*. Offsets count from
	the window's start or end.

*--to* _WHEN_
	End at this time.

*-o*, *--output* _FILE_
	The capture. An older one becomes _FILE_.old. See *CAPTURES*.

*--previous*
	Only what was recorded before the last start.

*--directory* _DIR_
	Where the window is (the running recorder's, or /var/lib/stallsnoop).

## stop

Stop the background recorder. Its window stays.

## status [OPTION...]

Show the module's settings, the recordings in progress, and the automatic dumps
with the stall that caused each.

*--json*
	Print one JSON object.

*--directory* _DIR_
	Whose dumps to list (the running recorder's, or /var/lib/stallsnoop).

## doctor

Say why tracing would not work here, and how to mend that. If nothing is amiss,
it ends by tracing a process of its own. If it had to load the module, it unloads
it again.

*-p*, *--pid* _PID_[,_PID_]
	Trace these processes for a second instead, and say what can be seen of
	each: its runtime and version, its pauses, and how many frames have names.

## load

Load the module. After an upgrade, replace the old one if nothing is recording,
and keep its parameters. Commands that trace do this themselves. Run it before a
recorder that is not allowed to load modules, such as the service's.

# SELECTION OPTIONS

These choose a part of a capture. A process must match each of the options for
processes that is given. If nothing is left, a message says what the capture holds.

*--from* _WHEN_
	Begin at this time. _WHEN_ is a local time of day (10:41:07, 2:30pm), an
	RFC 3339 time, or an offset from the start (30s) or from the end (-30s).

*--to* _WHEN_
	End at this time. 10:41 includes all of that minute.

*-p*, *--pid* _PID_[,_PID_]
	These processes. A thread's ID stands for its process.

*-n*, *--name* _NAME_[,_NAME_]
	Processes whose name, program or script is one of these.

*--cgroup* _PATH_
	Processes in this cgroup or below it. May be repeated.

*--unit* _UNIT_
	Processes of this systemd unit. This and the next two are written as for a target.

*--container* _CONTAINER_
	Processes in the container with this name or ID.

*--pod* _POD_
	Processes in this Kubernetes pod.

# TRACING OPTIONS

## Target

One at most. With none, the target is _COMMAND_ and its descendants, or else the
whole system. IDs are the host's.

*-p*, *--pid* _PID_[,_PID_]
	These processes, with all their threads but not their children. A thread's ID
	stands for its process. Spaces may divide the list, as in *-p $(pidof nginx)*.

*-n*, *--name* _NAME_[,_NAME_]
	Processes with these names, now or later. May be repeated. A name is that of
	the program, script or link that was run, or one that the process gave itself.
	A _NAME_ of exactly 15 bytes, which is all that *ps* shows of a longer one,
	matches every name that begins with it.

*--cgroup* _PATH_
	This version 2 cgroup and those below it.

*--unit* _UNIT_
	This systemd unit, now or later. *nginx* means nginx.service.

*--container* _CONTAINER_
	The container of Docker, Podman, containerd or CRI-O that has this name, or
	whose ID begins with these four or more digits, now or later.

*--pod* _POD_
	The containers of this Kubernetes pod, now or later. _POD_ is _NAME_ or
	_NAMESPACE_/_NAME_. This and the two above take a list, and may be repeated.

*-a*, *--all*
	Every process.

A process outside the target is followed once a stall of the target has waited for
it. It is traced too, so that the next such stall shows what it did meanwhile. Up
to 16 are followed, each until ten minutes after it was last waited for. They get
no probes, and their pauses are not looked for. *gc* follows none.

## Sampling

*--wait-period* _TIME_
	Keep all waits this long, and sample the rest (10ms).

*--runqueue-period* _TIME_
	The same for run-queue delays (1ms).

*--frequency* _HZ_
	CPU samples a second; 0 for none (49).

*--max-rate* _N_
	Events kept a second on each CPU; 0 for no limit (50). Waits, with their
	wakers' stacks, have this many. So have allocations, and so have the turns of
	event loops. The stacks of pauses have four times as many. Past it, rare
	events are still all kept, and common ones are thinned.

*--no-follow*
	Trace nothing outside the target.

## Pauses and symbols

*--gc-signals* _STOP_,_RESUME_
	A further pair of signals that makes a pause, by number or by name.

*--probe-file* _PATH_
	Probe a runtime's file before any process maps it.

*--no-probes*
	See pauses by signals alone. Spans and allocations still use breakpoints.

*--symbol-cache* _SIZE_
	The most memory for symbols (128M).

*--debuginfod*
	Fetch debug files from the servers in *DEBUGINFOD_URLS*.

## Off unless asked for

*--alloc*[=_SIZE_]
	Sample allocations, one in _SIZE_ bytes (512K). Slows every call.

*--spans*
	Spans marked with <stallsnoop/span.h>.

*--span-keys*
	The same with their keys, which may be private.

*--span* _SPEC_
	_LABEL_=usdt:_PATH_:_PROVIDER_:_BEGIN_.._END_ or _LABEL_=func:_PATH_:_SYMBOL_,
	then perhaps ,key=str:argN or ,key=int:argN. May be repeated. A func span
	can crash a program that throws an exception through the function.

*--span-min* _TIME_
	Store only spans this long, and sum the shorter ones by label.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a usage error. With a _COMMAND_, the
command's: 126 or 127 if it cannot be run, 128 plus the signal if one killed it,
and 0 if it was ended because the time ran out. A recording that fails gives 1.
*diff --check* gives 3 for a stall that is new or worse. *report* of several files
gives 1 if one of them cannot be read. *doctor* gives 1 if tracing does not work.

# CAPTURES

Under the default name, no capture is deleted. The last becomes
stallsnoop.db.old, and the one before it gets a name with its time.

A capture that is being written is left alone. A new one then gets a name with
its time, or is refused if *-o* asked for that name.

A capture to be read can be gzipped, a pipe, or - for standard input.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	Read only with *--debuginfod*.

*NO_COLOR*
	Turns colour off.

*SQLITE_TMPDIR*, *TMPDIR*
	Where temporary files go, before /var/tmp, /tmp and memory.

# FILES

_/etc/default/stallsnoop_
	The options that stallsnoop.service passes to *start*.

_/var/lib/stallsnoop_
	The window and the automatic dumps.

_/var/log/stallsnoop_
	Where the service may write *--events*.

_/run/stallsnoop_
	The background recorder's socket, and a lock for loading the module.

_/etc/modprobe.d/stallsnoop.conf_
	A place for the module's parameters, which *modinfo -p stallsnoop* lists.

# EXAMPLES

```
stallctl record -p 1234 -d 30s && stallctl report
stallctl watch -n nginx --min 50ms
stallctl dump --last 5m && stallctl report
```

# SEE ALSO

*gcsnoop*(8), and report.md, operating.md and fleet.md in /usr/share/doc/stallsnoop
or /usr/local/share/doc/stallsnoop.
