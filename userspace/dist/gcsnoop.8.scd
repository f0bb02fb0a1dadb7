gcsnoop(8) "stallsnoop @VERSION@"

# NAME

gcsnoop - print each garbage-collection pause and its length

# SYNOPSIS

*gcsnoop* [*-ht*] [*-p* _PID_] [*-n* _NAME_]

# DESCRIPTION

*gcsnoop* prints a line for each stop-the-world pause, until Ctrl-C. It needs
root and the stallsnoop kernel module. *stallctl gc --stacks* also says who asked
for each pause and who held it up.

# OPTIONS

*-t*, *--time*
	Show the seconds since boot.

*-p*, *--pid* _PID_[,_PID_]
	These processes only.

*-n*, *--name* _NAME_[,_NAME_]
	Processes with these names only.

*-h*, *--help*
	Show the options.

# COLUMNS

*TIMEs*
	With *-t*, the seconds since boot.

*COMM*
	The collecting thread, as _name_-_tid_.

*PID*
	A thread that it resumed, or itself if there was none.

*TGID*
	The process.

*LENGTH*
	The pause, in seconds.

# EXAMPLE

```
gcsnoop -t -n indexer
```

# SEE ALSO

*stallctl*(8)
