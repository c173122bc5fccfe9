#!/bin/sh
# Stands before a program on a gate's PATH, and changes its arguments by the rule for its subcommand.
. "$0.real"

first= second=
for word do
    case $word in
    -* | +*) ;;
    *) if [ -z "$first" ]; then first=$word; else second=$word && break; fi ;;
    esac
done
rule=
for name in "$0" "$0.$first" "$0.$first.$second"; do
    if [ -f "$name.rule" ]; then rule=$name.rule; fi
done
[ "$rule" ] || exec "$real" "$@"

add= trailing= drop= drop_valued= start=
. "$rule"

is_among() {
    for pattern in $2; do
        case $1 in $pattern) return 0 ;; esac
    done
    return 1
}

set -f
skip= ended=
for word do
    shift
    if [ "$skip" ]; then
        skip=
    elif is_among "$word" "$drop_valued"; then
        skip=yes
    elif [ "$word" = -- ] && [ -z "$ended" ]; then
        ended=yes
        eval 'set -- "$@"' "$add" --
    elif ! is_among "$word" "$drop"; then
        set -- "$@" "$word"
    fi
done
[ "$ended" ] || eval 'set -- "$@"' "$add" "${trailing:+--}"
eval 'set -- "$@"' "$trailing"
set +f

# What a test starts is none of Ralph's business.
whole_path=$PATH
PATH=:$PATH
PATH=${PATH%%":${0%/*}:"*}:${PATH#*":${0%/*}:"}
PATH=${PATH#:}
if [ "$start" ]; then . "${0%/bin/*}/${start# }"; else exec "$real" "$@"; fi
