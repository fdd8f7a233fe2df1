# The peer of `perun diff`: count the new, missing, changed and same stacks of two folded files.
# It holds only the first file, and counts on each stack appearing once in a file.

# Names may hold spaces, so the stack is all that precedes the last field.
{ stack = substr($0, 1, length($0) - length($NF) - 1) }

NR == FNR { base[stack] = $NF + 0; bases++; next }
!(stack in base) { new++; next }
base[stack] == $NF + 0 { same++; next }
{ changed++ }

END {
	printf "{\"new\": %d, \"missing\": %d, \"changed\": %d, \"same\": %d}\n",
		new, bases - changed - same, changed, same
}
