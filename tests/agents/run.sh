#!/bin/sh
# Installs Claude Code, Codex and OpenCode under the build folder, and runs tests/agents where
# they can reach no account, network or process of this machine's. Arguments go to the test binary.
# Without root it uses a user namespace, or the command in $AS_ROOT (such as sudo).
set -eu
cd "$(dirname "$0")/../.."

packages='@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5'

mkdir -p "${CARGO_TARGET_DIR:=target}/agents"
built=$(cd "$CARGO_TARGET_DIR" && pwd -P)
agents=$built/agents

# Install scripts are left out, since they would run the packages' code outside the namespaces.
if [ "$(cat "$agents/installed" 2>/dev/null)" != "$packages" ]; then
    rm -rf "$agents/installed" "$agents/node_modules"
    # shellcheck disable=SC2086
    npm install --prefix "$agents" --no-save --no-package-lock --ignore-scripts --no-audit --no-fund $packages
    echo "$packages" >"$agents/installed"
fi
mkdir -p "$agents/bin"
ln -sf "$agents/node_modules/@anthropic-ai/claude-code-linux-$(node -p process.arch)/claude" "$agents/bin/claude"
ln -sf "$agents/node_modules/@openai/codex/bin/codex.js" "$agents/bin/codex"
ln -sf "$agents/node_modules/opencode-linux-$(node -p process.arch)/bin/opencode" "$agents/bin/opencode"
ln -sf "$(node -p process.execPath)" "$agents/bin/node"

artifacts=$("${CARGO:-cargo}" test --locked --test agents --no-run --message-format json-render-diagnostics)
binary=$(printf '%s\n' "$artifacts" | sed -n 's/.*"executable":"\([^"]*\/agents-[^"/]*\)".*/\1/p')

as_root='' user=''
if [ "$(id -u)" != 0 ]; then
    as_root=${AS_ROOT:-}
    if [ -z "$as_root" ]; then
        echo "skipping the test of cron, which cannot work in a user namespace: try AS_ROOT=sudo" >&2
        user=--map-root-user
        set -- --skip cron_starts "$@"
    fi
fi

outside=$(readlink /proc/self/ns/net /proc/self/ns/mnt /proc/self/ns/pid)
# shellcheck disable=SC2086
exec $as_root env -i PATH=/usr/bin:/bin:/usr/sbin:/sbin JSC_TEST_AGENTS="$agents/bin" JSC_TEST_OUTSIDE="$outside" \
    unshare $user --net --mount --pid --fork --kill-child --mount-proc \
    sh tests/agents/inside.sh "$built" "$binary" "$@" </dev/null
