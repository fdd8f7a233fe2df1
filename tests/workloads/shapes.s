	.file	"shapes.cc"
	.text
	.section	.text.startup,"ax",@progbits
	.p2align 4
	.globl	main
	.type	main, @function
main:
.LFB4304:
	.cfi_startproc
	xorl	%eax, %eax
	ret
	.cfi_endproc
.LFE4304:
	.size	main, .-main
	.ident	"GCC: (Debian 12.2.0-14+deb12u1) 12.2.0"
	.section	.note.GNU-stack,"",@progbits
