# SPDX-License-Identifier: GPL-2.0
#
# Makes systemd a guest's process 1, with the agent beside it. The kernel hands arguments that it
# does not know to process 1 as variables, so: scripts/vm --append BASH_ENV=THIS_FILE

unset BASH_ENV
if (($$ == 1)); then
	# These are the host's services, and one of them would empty the guest's view of /tmp.
	for units in /etc/systemd/system /lib/systemd/system/{sysinit,sockets,timers,local-fs}.target.wants; do
		[[ ! -d $units ]] || mount -t tmpfs none "$units"
	done
	mapfile -d '' agent </proc/1/cmdline
	"${agent[@]}" &
	SYSTEMD_GENERATOR_PATH=/absent exec /lib/systemd/systemd --unit=sysinit.target
fi
