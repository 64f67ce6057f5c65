# shellcheck shell=bash
# Completion of qbdtfs for bash. It needs nothing of the bash-completion package.

_qbdtfs_mounts() {
    local mountpoint type
    while read -r _ mountpoint type _; do
        [[ $type == fuse.qbdtfs ]] && printf '%b\n' "${mountpoint//\\/\\0}"
    done </proc/self/mounts
}

# $1 is the list so far. Readline replaces only what follows its last `=`.
_qbdtfs_options() {
    local option=${1##*,} kept=${1##*=} choices
    case $option in
    image=* | symbols=* | compare=*)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$kept")
        return
        ;;
    addresses=*) choices='static runtime' ;;
    vectors=*) choices='pairs halves' ;;
    format=*) choices='unidbg gumtrace tenet tarmac' ;;
    *=*) return ;;
    *)
        choices='image= symbols= slide= compare= format= addresses= vectors= cache= threads='
        choices+=' nocache lazy direct_io allow_other'
        ;;
    esac
    option=${option#*=}
    mapfile -t COMPREPLY < <(compgen -P "${kept%"$option"}" -W "$choices" -- "$option")
    if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}

_qbdtfs() {
    # COMP_WORDS is also split at `=`, so the words are taken from the line.
    local line=${COMP_LINE:0:COMP_POINT} current=$2 mountpoint
    local word=${line##* } before=${line% *}
    COMPREPLY=()
    if [[ $before =~ \ -[fq]*o\ *$ ]]; then
        _qbdtfs_options "$word"
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W '-f -q -o -u --cat --ls --check --record --convert
            --module --function --limit --overwrite --help --version' -- "$word")
    elif [[ "$before " == *' -u '* ]]; then
        compopt -o filenames 2>/dev/null
        while IFS= read -r mountpoint; do
            [[ $current == /* ]] || mountpoint=${mountpoint#"$PWD"/}
            [[ $mountpoint == "${current//\\/}"* ]] && COMPREPLY+=("$mountpoint")
        done < <(_qbdtfs_mounts)
        ((${#COMPREPLY[@]})) || compopt -o dirnames 2>/dev/null
    else
        compopt -o default 2>/dev/null
    fi
    return 0
}

complete -F _qbdtfs qbdtfs
