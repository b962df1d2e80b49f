#!/bin/sh
# Plays a night and a morning on a throwaway copy of docs/example, with a stand-in for the agent.
# Nothing reads or writes ~/.jsc.
# usage: docs/demo.sh DIR, where DIR holds the built tools
set -eu
PATH=$(cd "$1" && pwd):$PATH
copy=$(cd "$(mktemp -d)" && pwd -P)
trap 'rm -rf "$copy"' EXIT
cp -R "$(dirname "$0")/example/." "$copy"

# The caller's own git settings stay out of it.
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE MAKEFLAGS MAKELEVEL
export GIT_CONFIG_GLOBAL="$copy/gitconfig" GIT_CONFIG_NOSYSTEM=1 TZ=CST-8
printf '[user]\nname = demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n' >"$GIT_CONFIG_GLOBAL"

enter() {
    cd "$copy/$1"
    git init -q
    git add .
    git commit -qm 'Begin'
}

scene() {
    export JSC_NOW="$1" GIT_AUTHOR_DATE="$1" GIT_COMMITTER_DATE="$1"
    printf '# %s\n\n' "$2"
}

show() {
    printf '$ %s\n' "$1"
    { sh -c "$1" 2>&1 || echo "[exit $?]"; } | sed "s|$copy/||g"
    echo
}

export JSC_HOME="$copy/state" JSC_WORK="$copy/work"
scene '2026-12-24 18:00' 'The evening: three tasks. A script stands in for the agent.'
enter greeter
jsc-set --runner "sh '$copy/agent.sh'"
show "jsc-set --verify 'make test' --window 22:00-07:00"
show "jsc-queue 'Make the greeting a setting.' 2>/dev/null"
show "jsc-queue 'Handle a missing name.' 2>/dev/null"
show "jsc-queue --effort low 'Run the tests in CI.' 2>/dev/null"

scene '2026-12-24 22:00' 'The night: cron ticks every minute. q2 conflicts with q1, and is fitted to it.'
jsc-tick --wait >/dev/null
# The next tick verifies the morning's merge.
jsc-tick --wait >/dev/null
show 'jsc-runs --log q2 | sed 1,3d'
show 'jsc-runs --log q2 | grep conflicts'

scene '2026-12-25 08:00' 'The morning: one command lands all that passed and has no mark.'
show 'jsc-review'
show 'jsc-review show q2'
show 'jsc-review merge --passed'
show 'make -s greet && GREETING=Morning ./greet'

scene '2026-12-25 18:00' 'A job that recurs.'
show "jsc-add tidy --every 1d --prompt 'Remove one piece of dead code.' --on"

scene '2026-12-25 22:00' 'Its first night.'
jsc-tick --wait >/dev/null
show 'jsc-review'

# This part of the example is a snapshot, taken 12 seconds after its heartbeat.
export JSC_HOME="$copy/home"
enter project
scene '2026-12-25 08:30:12' 'Another machine, with a background assistant and scheduled skills.'
show 'jsc-status'
show "{ jsc-heartbeat; jsc-tasks; echo '{\"deploys\":2}'; } | jsc-report --line"
show 'jsc-tasks --failing | jsc-due -q && echo "there is work"'
