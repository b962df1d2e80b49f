#!/bin/sh
# Prints an item for each open issue labelled `agent`: a resume if it has both a run and new
# follow-ups, else a start. The scheduler skips the start of an issue that has had its run.
set -eu

# A line for each issue: its number, then its new follow-ups, if any, as one JSON string.
# shellcheck disable=SC2016 # $number is jq's.
issues=$(gh issue list --label agent --limit 100 --json number,comments --jq '
    .[] | .number as $number
    | [.comments[]
       | select(.createdAt >= "'"$LAST_RUN"'" and (.body | startswith("/agent")))
       | select(.authorAssociation | . == "OWNER" or . == "MEMBER" or . == "COLLABORATOR")
       | "On issue \($number): \(.body)"]
    | "\($number) \(if . == [] then "" else join("\n\n") | tojson end)"')

comma=
printf '['
while read -r number news; do
    [ -n "$number" ] || continue
    run=
    if [ -n "$news" ]; then
        runs=$(jsc-runs --command "$JSC_COMMAND" --for "issue $number" -n 1)
        run=$(printf '%s\n' "$runs" | sed -n 's/.*"id":"\([^"]*\)".*/\1/p')
    fi
    if [ -n "$run" ]; then
        printf '%s{"run":"%s","text":%s}' "$comma" "$run" "$news"
    else
        printf '%s{"for":"issue %s","text":"Issue %s."}' "$comma" "$number" "$number"
    fi
    comma=,
done <<EOF
$issues
EOF
echo ']'
