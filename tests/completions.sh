#!/bin/sh
# Presses Tab in real bash, zsh and fish, and checks what the files in completions/ fill in.
# usage: tests/completions.sh DIR, where DIR holds the built tools
set -eu
bin=$(cd "$1" && pwd)
repo=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir stubs
touch some-file

# Each case is what is typed before Tab, a `|`, and the line that should come of it.
for source in "$repo"/bins/*.rs; do
    tool=$(basename "$source" .rs)
    "$bin/$tool" --help >help
    sed -En 's/^  (-., |    )(--[a-z0-9-]*).*/\2/p' help >flags
    while read -r flag; do
        if [ "$(grep -Ec -e "^  (-., |    )${flag%?}" help)" = 1 ]; then echo "$tool ${flag%?}|$tool $flag"; fi
    done <flags
    echo "$tool --generate fi|$tool --generate fish"
    echo "$tool --generate=fi|$tool --generate=fish"
    if [ "$tool" = jsc-ctl ]; then printf '%s\n' "$tool hand|$tool handoff" "$tool --json resume-|$tool --json resume-at"; fi
    if grep -q '^usage: .*|-]' help; then echo "$tool some-f|$tool some-file"; fi

    # The shell runs this in place of the tool. zsh ends a flag that takes a value with `=`.
    printf '#!/bin/sh\necho "%s $*" | sed "s/=$//" >>got\n' "$tool" >"stubs/$tool"
    chmod +x "stubs/$tool"
done >cases
cut -d'|' -f1 cases >typed
cut -d'|' -f2 cases >want

isolated() {
    timeout 120 env -i HOME="$work" PATH="$work/stubs:$PATH" LANG=C.UTF-8 TERM=vt100 REPO="$repo" "$@"
}

# Starts shell $1 on a pseudo-terminal, runs $2 in it, and types each case at its prompt.
type_into() {
    isolated zsh -f -s "$1" "$2" <<'ZSH'
zmodload zsh/zpty
zpty shell "$1"
enter() { zpty -w shell "$1" && zpty -r shell screen '*<ready>*' }
enter "PS1='<rea''dy>'; $2"
for line in ${(f)"$(<typed)"}; do enter "$line"$'\t'; done
zpty -d shell
ZSH
}

# shellcheck disable=SC2016 # The shell under test expands these.
complete_in() {
    case $1 in
    bash) type_into 'bash --norc -i' 'for file in "$REPO"/completions/bash/*; do . "$file"; done' ;;
    zsh) type_into 'zsh -f -i' 'fpath=("$REPO/completions/zsh" $fpath); autoload compinit; compinit -u -D' ;;
    fish) isolated fish --no-config -c '
        set fish_complete_path $REPO/completions/fish
        while read -l line
            echo (string replace -r " \S*\$" "" -- $line) (complete -C $line | cut -f1)
        end <typed >got' ;;
    esac
}

for shell in bash zsh fish; do
    : >got
    complete_in $shell
    diff -u want got || { echo "$shell completes wrongly" >&2; exit 1; }
    echo "$shell: $(wc -l <got) completions ok"
done
