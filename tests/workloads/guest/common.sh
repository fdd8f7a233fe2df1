# shellcheck shell=sh
# For the scripts that run in the guest.

# keep NAME COMMAND...: run it, and leave NAME.out, NAME.err and NAME.status for the tests.
keep() {
	name=$1 status=0
	shift
	"$@" >"$name.out" 2>"$name.err" || status=$?
	echo "$status" >"$name.status"
}

as_user() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}
