# shellcheck shell=sh
# Counters of the whole system, split in several ways.

count() {
	name=$1
	shift
	perf stat -a -e page-faults,duration_time -o "$name" "$@" true
}

count cpu -A
count core --per-core -x,
count socket --per-socket -j
