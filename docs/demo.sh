#!/bin/sh
# Runs the tools on a throwaway copy of docs/example. Nothing reads or writes ~/.jsc.
# usage: docs/demo.sh DIR, where DIR holds the built tools
set -eu
PATH=$(cd "$1" && pwd):$PATH
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/example/." "$copy"
cd "$copy/project"

# Runs start from a commit. The caller's own git settings stay out of it.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init -q
git add .
git -c user.name=demo -c user.email=demo@example.com commit -qm 'Add the skills'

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

# A tick starts nothing while every command is off. `cat` then stands in for the agent.
show 'jsc-tick && jsc-runs'
show 'jsc-set answer --on --runner cat'
show 'jsc-schedule | jsc-plan --only answer | jsc-report'
show 'jsc-schedule | jsc-plan | jsc-start --wait >/dev/null'
show 'jsc-runs | jsc-report'
show 'jsc-runs --log last | sed 1d'
show 'jsc-tick && jsc-runs --why answer'
