#compdef retrylab
# Completion for zsh. It asks the binary for commands, flags and names, so it is never stale.

local program=${~words[1]} command=$words[2]

# Offers the entries of the list that the last argument names; the others go to compadd.
_retrylab_list() {
    local -a names=(${(f)"$($program list $argv[-1] 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"})
    compadd "${(@)argv[1,-2]}" -a names
}

_retrylab_commands() {
    local -a entries=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
    _describe command entries
}

if ((CURRENT == 2)) || [[ $command == help ]]; then
    _retrylab_commands
    return
fi

local line name action
local -a specs match mbegin mend
for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
    # The letter, the flag, the name of its value, and its meaning.
    [[ $line =~ "^  (-.|  ). (--[a-z-]+) ([^ ]*( VALUE')?) +(.*)" ]] || continue
    case $match[2]:$match[3] in
    (--strategy:*) action='{_retrylab_list strategies}' ;;
    (--only:* | --allow:*) action='{compset -P "*,"; _retrylab_list checks}' ;;
    (*:KEY=*) action='{_retrylab_list -S = keys}' ;;
    (*:KEY) action='{_retrylab_list keys}' ;;
    (*:FILE*) action=_files ;;
    (*:DIR) action='_files -/' ;;
    (*) action=' ' ;;
    esac
    for name in ${match[1]// /} $match[2]; do
        [[ $name == --* && -n $match[3] ]] && name+='='
        specs+=("*${name}[${match[5]//]/\\]}]${match[3]:+:${match[3]//:/\\:}:$action}")
    done
done

case $command in
(check) specs+=('*::command:_normal') ;;
(explain) specs+=('1:log:_files') ;;
(report) specs+=('*:result:_files') ;;
(list) specs+=("1:kind:($($program list --help | sed -n '1 { s/.*\[//; s/[]|]/ /g; p; }'))") ;;
(show) specs+=('1:name:{_retrylab_list strategies; _retrylab_list scenarios; compadd schema}') ;;
(*) specs+=('1:scenario:{_retrylab_list scenarios; _files}') ;;
esac

shift words
((CURRENT--))
_arguments -S $specs
