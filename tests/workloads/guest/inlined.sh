# shellcheck shell=sh source-path=SCRIPTDIR
# Functions that were inlined into the kernel and into a module. $SYMFS has the debug package.
. "$(dirname "$0")/common.sh"

export TMPDIR=/tmp
keep sites perun ktrace --store inlined.db --name sites --symfs "$SYMFS" --probe inc_syscr \
	--probe ksys_read --probe inline:v9fs_inode2v9ses@9p --probe fentry:v9fs_file_open -- \
	traced workers=125 open=25
keep wrong perun ktrace --store inlined.db --vmlinux "$(command -v traced)" --probe inc_syscr -- true
