#!/bin/sh
sh greet.sh Ada | grep -q ', Ada!$' || { echo 'FAIL: the greeting must end with the name'; exit 1; }
echo '1 test passed'
