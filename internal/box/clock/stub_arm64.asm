// The functions that stand in for the vDSO's. vdso_linux.go has the layout, and TestStubs assembles this file.
// This architecture has no time function.
.equ MARK, 0x636e666d       // fifth argument of a system call that the filter lets pass
.equ MOVED_CLOCKS, 0xbf3    // a bit for each clock id; those for processor time are left out
.equ BILLION, 1000000000

offset_address:
	.quad 0                 // filled in for each process

.org 8
clock_gettime:              // w0: clock id, x1: timespec
	mov w2, w0
	movz x4, #(MARK & 0xffff)
	movk x4, #(MARK >> 16), lsl #16
	mov x8, #113
	svc #0
	mov x4, #0              // or a later system call could carry the mark by chance
	cbnz x0, return
	cmp w2, #32
	b.hs return
	mov w3, #MOVED_CLOCKS
	lsr w3, w3, w2
	tbz w3, #0, return
	ldr x3, offset_address
	ldr x3, [x3]
	ldp x5, x6, [x1]
	add x6, x6, x3
	movz x3, #(BILLION & 0xffff)
	movk x3, #(BILLION >> 16), lsl #16
	udiv x7, x6, x3
	add x5, x5, x7
	msub x6, x7, x3, x6
	stp x5, x6, [x1]
return:
	ret

.org 128
gettimeofday:               // x0: timeval or null, x1: timezone or null
	cbz x1, 1f
	str xzr, [x1]
1:	cbz x0, return
	mov x9, x30
	mov x1, x0
	mov x0, #0
	bl clock_gettime
	mov x3, #1000
	udiv x6, x6, x3
	str x6, [x1, #8]
	ret x9
