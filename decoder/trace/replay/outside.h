/* Calls that leave the traced code, and system calls: their records, arguments and results. */
#pragma once

#include "decoder/trace/replay/machine.h"

/* Takes an EVENT, SVC, OBJC, CAPICALL or RETVAL record. */
void outside_take_record(struct replay *replay, const uint8_t *record);

/* Notices that the last instruction left the traced code, where no record says so. */
void outside_infer(struct replay *replay, uint64_t next_pc, bool anchored);

/* Makes unknown what outside code may have changed; `returned` if by a plain return. */
void outside_forget_registers(struct replay *replay, bool returned);

/* Gives the call the result that is in the registers now, unless it has one. */
void outside_take_result(struct replay *replay, uint32_t id);

/* Before the instruction that makes a system call, just after it, and before the next. */
void outside_begin_syscall(struct replay *replay, uint32_t site);
void outside_after_syscall(struct replay *replay);
void outside_end_syscall(struct replay *replay);
