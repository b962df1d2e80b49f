#!/bin/sh
# Stands in for an agent in the demo, so that it costs nothing. It knows four jobs by heart.
# shellcheck disable=SC2016 # Each $ in single quotes is meant for greet.sh.
set -eu

edit() {
    sed "$1" greet.sh >greet.new
    mv greet.new greet.sh
    git commit -qam "$2"
}

case ${JSC_FOR:-$JSC_COMMAND}${JSC_RESUME:+ again} in
tidy)
    edit '/^shout/,/^$/d' 'Remove the unused shout function'
    echo 'Nothing called shout(), so I removed it.' ;;
q1)
    edit 's/Helo, /Hello /' 'Spell the greeting correctly'
    echo 'I fixed one typo.' ;;
'q1 again')
    edit 's/Hello /Hello, /' 'Put the comma back'
    echo 'I fixed one typo. My first try lost a comma, which the test caught.' ;;
q2)
    edit 's/Hello, /${GREETING:-Hello}, /' 'Take the greeting from $GREETING'
    echo 'GREETING now replaces the word Hello.' ;;
q3)
    echo 'QUESTION: Is a missing name an error?' ;;
'q3 again')
    edit 's/^greeting "$1"/greeting "${1:-world}"/' 'Greet the world if no name is given'
    echo 'Without a name it now greets the world.' ;;
esac
