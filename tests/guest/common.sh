# shellcheck shell=bash
# Shared by the scripts that run on the host.

die() {
	echo "guest: $*" >&2
	exit 125
}
