#!/bin/sh
# usage: greet.sh NAME

shout() {
    tr a-z A-Z
}

greeting() {
    echo "Helo, $1!"
}

greeting "$1"
