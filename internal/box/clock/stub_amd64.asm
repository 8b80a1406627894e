# The functions that stand in for the vDSO's. vdso_linux.go has the layout, and TestStubs assembles this file.
.intel_syntax noprefix
.equ MARK, 0x636e666d       # fifth argument of a system call that the filter lets pass
.equ MOVED_CLOCKS, 0xbf3    # a bit for each clock id; those for processor time are left out
.equ BILLION, 1000000000

offset_address:
	.quad 0                 # filled in for each process

.org 8
clock_gettime:              # edi: clock id, rsi: timespec
	mov r8d, MARK
	mov eax, 228
	syscall
	xor r8d, r8d            # or a later system call could carry the mark by chance
	test rax, rax
	jnz return
	cmp edi, 32
	jae return
	mov edx, MOVED_CLOCKS
	bt edx, edi
	jnc return
	mov rdx, [rip + offset_address]
	mov rax, [rsi + 8]
	add rax, [rdx]
	mov ecx, BILLION
	cqo
	idiv rcx
	add [rsi], rax
	mov [rsi + 8], rdx
succeed:
	xor eax, eax
return:
	ret

.org 128
gettimeofday:               # rdi: timeval or null, rsi: timezone or null
	test rsi, rsi
	jz 1f
	mov qword ptr [rsi], 0
1:	test rdi, rdi
	jz succeed
	mov rsi, rdi
	xor edi, edi
	call clock_gettime
	mov rax, [rsi + 8]
	mov ecx, 1000
	cqo
	idiv rcx
	mov [rsi + 8], rax
	jmp succeed

.org 192
time:                       # rdi: where to store the seconds too, or null
	mov r9, rdi
	sub rsp, 24
	xor edi, edi
	mov rsi, rsp
	call clock_gettime
	mov rax, [rsp]
	add rsp, 24
	test r9, r9
	jz return
	mov [r9], rax
	ret
