# Print C code for layers lo to hi - 1 of a call graph with 40 layers of 100 functions.
# Each function calls one of four in a deeper layer, most often the first.

function rnd(n) {
	seed = seed * 16807 % 2147483647
	return seed % n
}

function name(l, i) {
	if (l >= 40)
		return "bottom"
	return verb[1 + (l + i) % 8] "_" noun[1 + (l * 3 + i) % 7] "_" l "_" i
}

function define(l, i,    k) {
	printf "void %s(u64 *s) { unsigned r = spin(s, %d);", name(l, i), 2 + rnd(l + 1)
	if (l > 20)
		printf " if (r < 5) return;"
	for (k = 1; k <= 4; k++)
		printf " if (r < %d) %s(s); else", cut[k], name(l + 1 + (rnd(8) == 0), rnd(100))
	print " {} }"
}

BEGIN {
	split("parse visit emit lookup merge encode flush resolve", verb)
	split("node table request buffer index packet symbol", noun)
	split("92 97 99 100", cut)
	seed = 1 + lo
	print "#include \"work.h\""
	for (l = lo; l < hi + 2 && l < 40; l++)
		for (i = 0; i < 100; i++)
			print "void " name(l, i) "(u64 *);"
	for (l = lo; l < hi; l++)
		for (i = 0; i < 100; i++)
			define(l, i)
}
