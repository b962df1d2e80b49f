#!/bin/sh
# Runs the tools on a throwaway copy of docs/example. Nothing reads or writes ~/.jsc.
# usage: docs/demo.sh DIR, where DIR holds the built tools
set -eu
PATH=$(cd "$1" && pwd):$PATH
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/example/." "$copy"
cd "$copy/project"
# Marks the project's root, even if the temporary folder is inside some other checkout.
mkdir .git

# The example is a snapshot, so replay the moment it shows: 12 seconds after its heartbeat.
export JSC_HOME="$copy/home" JSC_NOW=2026-12-25T08:30:12+08:00 TZ=CST-8

show() {
    printf '$ %s\n' "$1"
    sh -c "$1" 2>&1 || echo "[exit $?]"
    echo
}

show 'jsc-status'
show 'jsc-status --line'
show 'jsc-schedule | jsc-report'
show "{ jsc-heartbeat; jsc-tasks; echo '{\"deploys\":2}'; } | jsc-report --line"
show 'JSC_NOW=2026-12-25T09:00:00+08:00 jsc-status --line'
show 'jsc-schedule --strict >/dev/null'
show 'echo "[]" | jsc-due --why'
show 'jsc-tasks --failing | jsc-due -q && echo "there is work"'
show 'jsc-each comments.json'
