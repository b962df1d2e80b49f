#!/bin/sh
# Stands in for an agent in the demo, so that it costs nothing. It has a fixed answer to each task.
# shellcheck disable=SC2016 # Each $ in single quotes is meant for a test.
set -eu

edit() {
    sed "$1" greet.c >greet.new
    mv greet.new greet.c
}

commit() {
    git add --all
    git commit -qm "$1"
    echo "$2"
}

use_variable='s/"Hello",/getenv("GREETING") ? getenv("GREETING") : "Hello",/'

case ${JSC_FOR:-$JSC_COMMAND}${JSC_RESUME:+ again} in
q1)
    edit "$use_variable"
    echo '[ "$(GREETING=Hi ./greet Ada)" = "Hi, Ada!" ]' >tests/greeting.sh
    commit 'Take the greeting from $GREETING' 'GREETING now replaces the word Hello.' ;;
q2)
    edit 's/words\[1\]/count > 1 ? words[1] : "world"/'
    echo '[ "$(./greet)" = "Hello, world!" ]' >tests/no-name.sh
    commit 'Greet the world if no name is given' 'Without a name it now greets the world.' ;;
'q2 again')
    git checkout -q --ours greet.c
    edit "$use_variable"
    commit 'Keep both changes to the greeting' 'It greets the world, and still reads GREETING.' ;;
q3)
    mkdir -p .github/workflows
    cat >.github/workflows/test.yml <<'END'
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    steps: [{uses: actions/checkout@v4}, {run: make test}]
END
    commit 'Run the tests on each push' 'A workflow now runs make test.' ;;
tidy)
    edit '/^int shout/,/^$/d; /ctype/d'
    commit 'Remove the unused shout function' 'Nothing called shout(), so I removed it.' ;;
esac
