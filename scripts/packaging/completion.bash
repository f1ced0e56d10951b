# Completion for bash. It asks the binary for commands, flags and names, so it is never stale.

# The first word of each entry that this command line prints.
_retrylab_names() {
    "$@" 2>/dev/null | awk '/^  [a-z]/ { print $1 }'
}

_retrylab_flags() {
    "$1" "$2" --help 2>/dev/null | sed -nE 's/^(  -.,|     ) (--[a-z-]+).*/\2/p'
}

_retrylab_takes_value() {
    [[ $3 == --* && $("$1" "$2" --help 2>/dev/null) == *"  $3 "[!\ ]* ]]
}

_retrylab_operands() {
    case $2 in
    help) _retrylab_names "$1" --help ;;
    list) "$1" list --help | sed -n '1 { s/.*\[//; s/[]|]/ /g; p; }' ;;
    show) _retrylab_names "$1" list strategies && echo schema ;;&
    show | run | serve | sweep | plan | tune) _retrylab_names "$1" list scenarios ;;
    esac
}

_retrylab() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words='' kept=''
    # bash splits --flag=value at the sign.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        words="$(_retrylab_names "$program" --help) help --help --version"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        [[ $previous != -- ]] || words=$(compgen -c -- "$word")
    elif [[ $previous == -s || $previous == --strategy ]]; then
        words=$(_retrylab_names "$program" list strategies)
    elif [[ $previous == --only || $previous == --allow ]]; then
        words=$(_retrylab_names "$program" list checks)
        kept=${word%"${word##*,}"}
    elif [[ $previous == --set || $previous == --vary || $previous == --find ]]; then
        words=$(_retrylab_names "$program" list keys)
        [[ $previous == --find ]] || compopt -o nospace 2>/dev/null
    elif [[ $word == -* ]]; then
        words=$(_retrylab_flags "$program" "$command")
    elif ! _retrylab_takes_value "$program" "$command" "$previous"; then
        words=$(_retrylab_operands "$program" "$command")
    fi
    mapfile -t COMPREPLY < <(compgen -P "$kept" -W "$words" -- "${word#"$kept"}")
}

# Where nothing matches, file names do.
complete -o default -F _retrylab retrylab
