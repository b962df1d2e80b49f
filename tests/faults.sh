#!/bin/sh
# Runs the tests that mount a small disk, in a mount namespace that ends with them. Arguments go to
# the test binary. Without root it uses a user namespace, or the command in $AS_ROOT (such as sudo).
set -eu
cd "$(dirname "$0")/.."

artifacts=$("${CARGO:-cargo}" test --locked --test cli --no-run --message-format json-render-diagnostics)
binary=$(printf '%s\n' "$artifacts" | sed -n 's/.*"executable":"\([^"]*\/cli-[^"/]*\)".*/\1/p')
[ $# != 0 ] || set -- faults::disk

as_root='' user=''
if [ "$(id -u)" != 0 ]; then
    as_root=${AS_ROOT:-}
    [ -n "$as_root" ] || user=--map-root-user
fi

# shellcheck disable=SC2086
exec $as_root env -i PATH=/usr/bin:/bin:/usr/sbin:/sbin JSC_TEST_OUTSIDE="$(readlink /proc/self/ns/mnt)" \
    unshare $user --mount --propagation private "$binary" --ignored "$@" </dev/null
