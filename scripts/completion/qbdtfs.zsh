#compdef qbdtfs

_qbdtfs_mounts() {
    local source mountpoint type rest
    local -a mounts expl
    while read -r source mountpoint type rest; do
        [[ $type == fuse.qbdtfs ]] && mounts+=("${(g:o:)mountpoint}")
    done </proc/self/mounts
    _wanted mounts expl 'qbdtfs mount' compadd -a mounts || _files -/
}

_qbdtfs_options() {
    _values -s , 'option' \
        'image[the traced ELF or Mach-O file]:image:_files' \
        'symbols[lines of address and name]:symbol list:_files' \
        'slide[runtime minus static address of the main module]:hex number:' \
        'compare[a second trace, for diff/]:trace:_files' \
        'format[which tracer wrote the log]:format:(unidbg gumtrace tenet tarmac)' \
        'addresses[how code addresses are shown]:addresses:(static runtime)' \
        'vectors[how the trace lays out vector registers]:layout:(pairs halves)' \
        'cache[memory for rendered text]:size, such as 64M:' \
        'threads[threads for indexing and rendering]:number:' \
        'nocache[neither load nor save an index]' \
        'lazy[work out nothing in the background]' \
        'direct_io[bypass the page cache]' \
        'allow_other[let other users read the mount]'
}

local actions='-u --cat --ls --check --record --convert'
_arguments -s -S \
    "($actions)-f[stay in the foreground until unmounted]" \
    "($actions)-q[return at once, with no progress bar]" \
    '*-o+[options]:option:_qbdtfs_options' \
    '(- 1 *)-u[unmount]:mount point:_qbdtfs_mounts' \
    "($actions -f -q)--cat[print files of the tree, with no mount]" \
    "($actions -f -q)--ls[list a folder of the tree, with no mount]" \
    "($actions -f -q *)--check[read the whole trace and say what is wrong]" \
    "($actions -f -q -o)--record[run a program and record it]" \
    "($actions -f -q)--convert[save a log as a QBDT file]" \
    '*--module[record only this module]:module:' \
    '--function[record only during calls of this function]:name or address:' \
    '--limit[stop recording after so many instructions]:number:' \
    '--overwrite[replace the trace if it exists]' \
    '(- 1 *)'{-h,--help}'[print the help]' \
    '(- 1 *)'{-V,--version}'[print the version]' \
    '1:trace:_files' \
    '*:mount point, or path in the tree:_files -/'
