# Drops imports, exports, comments that have their lines to themselves, and indentation.
s/^ *//
/^import /{
	:import
	/;$/!{
		N
		b import
	}
	d
}
/^\/\*\*/{
	:comment
	/\*\//!{
		N
		b comment
	}
	/\*\/$/d
}
/^\/\//d
/^$/d
s/^export //
