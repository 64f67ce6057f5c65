/* From number 424 on, Linux gives a system call the same number on every architecture. */
#pragma once

/* clang-format off */
#define LINUX_SHARED_SYSCALLS \
    { 424, 4, "pidfd_send_signal" }, { 425, 2, "io_uring_setup" }, { 426, 6, "io_uring_enter" }, \
    { 427, 4, "io_uring_register" }, { 428, 3, "open_tree" }, { 429, 5, "move_mount" }, \
    { 430, 2, "fsopen" }, { 431, 5, "fsconfig" }, { 432, 3, "fsmount" }, { 433, 3, "fspick" }, \
    { 434, 2, "pidfd_open" }, { 435, 2, "clone3" }, { 436, 3, "close_range" }, \
    { 437, 4, "openat2" }, { 438, 3, "pidfd_getfd" }, { 439, 4, "faccessat2" }, \
    { 440, 5, "process_madvise" }, { 441, 6, "epoll_pwait2" }, { 442, 5, "mount_setattr" }, \
    { 443, 4, "quotactl_fd" }, { 444, 3, "landlock_create_ruleset" }, \
    { 445, 4, "landlock_add_rule" }, { 446, 2, "landlock_restrict_self" }, \
    { 447, 1, "memfd_secret" }, { 448, 2, "process_mrelease" }, { 449, 5, "futex_waitv" }, \
    { 450, 4, "set_mempolicy_home_node" }, { 451, 4, "cachestat" }, { 452, 4, "fchmodat2" }, \
    { 453, 3, "map_shadow_stack" }, { 454, 4, "futex_wake" }, { 455, 6, "futex_wait" }, \
    { 456, 4, "futex_requeue" }, { 457, 4, "statmount" }, { 458, 4, "listmount" }, \
    { 459, 4, "lsm_get_self_attr" }, { 460, 4, "lsm_set_self_attr" }, \
    { 461, 3, "lsm_list_modules" }, { 462, 3, "mseal" }, { 463, 6, "setxattrat" }, \
    { 464, 6, "getxattrat" }, { 465, 5, "listxattrat" }, { 466, 4, "removexattrat" }, \
    { 467, 5, "open_tree_attr" }, { 468, 5, "file_getattr" }, { 469, 5, "file_setattr" }, \
    { 470, 4, "listns" }, { 471, 0, "rseq_slice_yield" }
/* clang-format on */
