#!/bin/sh
# Usage: man-page.sh RETRYLAB
# Prints the man page, made from that binary's --help.
set -eu

retrylab=$1
overview=$("$retrylab" --help)

escape() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./' \
        -e 's/\x60\([^\x60]*\)\x60/\\fB\1\\fR/g'
}

# Puts a tab before a flag and before its meaning, the first word that starts as a word does.
# A line after a backslash goes on with an example.
split_flags() {
    sed -E -e '/\\$/ { n; b; }' \
        -e '/^(  -.,|     ) --/ { s/ +([A-Z]?[a-z]+[ ,]|A )/\t\1/; s/^ +/\t/; }'
}

# A command's help is its usage, then paragraphs, flags and indented examples.
describe() {
    help=$("$retrylab" "$1" --help)
    echo ".SS $1"
    printf '%s\n' "$help" | split_flags | escape | awk -F '\t' '
        example && !/^  / { print ".EE"; example = 0 }
        sub(/^Usage: /, "") { print "\\fB" $0 "\\fR"; next }
        /^$/ { gap = 1; next }
        /^\t/ { print ".TP\n\\fB" $2 "\\fR\n" $3; next }
        gap { print ".PP"; gap = 0 }
        /^  / && !example { print ".EX"; example = 1 }
        { print }
        END { if (example) print ".EE" }'
}

cat <<END
.TH RETRYLAB 1 "" "$("$retrylab" --version)" "User Commands"
.ad l
.nh
.SH NAME
retrylab \- test retry policies against a mock of a rate\-limited AI API
.SH SYNOPSIS
.B retrylab
.IR COMMAND " [" OPTION ]...
.br
.BR retrylab " " \-\-help | \-\-version
.SH DESCRIPTION
retrylab runs retry strategies, or your own program, against a mock provider with rate limits,
quotas and outages, and measures success, latency and wasted calls. Start with
.BR "retrylab run \-\-out out" .
.SH COMMANDS
END
for command in $(echo "$overview" | awk '/^  [a-z]/ { print $1 }'); do
    describe "$command"
done
cat <<END
.SH EXIT STATUS
$(echo "$overview" | sed -n 's/^Exit status: //p' | escape)
.SH FILES
Under the prefix of the installation, such as /usr or /usr/local:
.TP
.I share/doc/retrylab
The manual and examples. Start with README.md, which leads to a worked example of each task.
.TP
.I share/retrylab/scenario.schema.json
The JSON Schema of scenarios, for editors.
.TP
.I include/retrylab.h
The header for plug\-ins.
.SH SEE ALSO
.BR faketime (1),
.BR gnuplot (1)
END
