#!/bin/sh
# A UserPromptSubmit hook for Claude Code, which sends one JSON object on standard input.
# The prompt is taken up to its first escape: that is enough to hold a command's name.
prompt=$(sed -n 's/.*"prompt": *"\([^"\\]*\).*/\1/p')
[ -z "$prompt" ] || exec jsc-start --record="$prompt"
