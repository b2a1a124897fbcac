#!/usr/bin/env bash
# Packs the workspace's tests, examples and benchmarks for a GPU node that has no Rust.
set -euo pipefail

usage() {
    cat <<'END'
usage: scripts/pack.sh [DIR] [CARGO_ARGUMENT...]

Builds in release and fills DIR (default ./dist) with stripped executables in tests/, examples/ and benches/.
On the node, `DIR/run-tests.sh [WRAPPER...]` runs all tests, and fails if they cannot use the GPU.
END
}

fail() {
    echo "error: $*" >&2
    exit 1
}

dir=./dist
case "${1-}" in
    -h | --help) usage; exit ;;
    '' | -*) ;;
    *) dir=$1; shift ;;
esac

for tool in cargo jq strip; do
    command -v "$tool" >/dev/null || fail "$tool is needed, and is not on the PATH"
done

# These folders are replaced, and in a source tree they hold source.
folders=("$dir/tests" "$dir/examples" "$dir/benches")
for folder in "${folders[@]}"; do
    [[ ! -e $folder || -e $dir/run-tests.sh ]] || fail "$folder is not from an earlier pack: choose another DIR"
done

manifest=$(dirname "${BASH_SOURCE[0]}")/../Cargo.toml
packages=$(cargo metadata --manifest-path "$manifest" --no-deps --format-version 1 |
    jq '.packages | map({(.id): .name}) | add')

# One line for each executable: its path in the pack, a tab, and its path in the build. The tests of a proc-macro crate
# and those named cargo_* need a Rust toolchain, and the emulator has no use for a GPU.
executables=$(
    cargo build --manifest-path "$manifest" --workspace --release --tests --examples --benches \
        --features ndarray,npy --message-format json-render-diagnostics "$@" |
        jq --raw-output --argjson packages "$packages" '
            select(.reason == "compiler-artifact" and .executable != null)
            | $packages[.package_id] as $package | .target.kind[0] as $kind | .target.name as $name
            | if $kind == "bench" then "benches/\($name)"
              elif $kind == "example" and (.profile.test | not) then "examples/\($name)"
              elif (.profile.test | not) or $kind == "proc-macro" or ($name | startswith("cargo_")) then empty
              elif $name == "emulated" then empty
              elif $kind == "test" then "tests/\($package).\($name)"
              elif $kind == "bin" or $kind == "example" then "tests/\($package).\($kind).\($name)"
              else "tests/\($package)"
              end + "\t" + .executable' |
        sort -u
)
[[ -n $executables ]] || fail "cargo built no executables"
clash=$(cut -f 1 <<<"$executables" | uniq -d)
[[ -z $clash ]] || fail "several executables would be packed as $clash: rename one"

rm -rf "${folders[@]}"
mkdir -p "${folders[@]}"

cat >"$dir/run-tests.sh" <<'END'
#!/bin/sh
# Runs every packed test executable, and fails if one fails or cannot use the GPU.
#
# usage: run-tests.sh [WRAPPER...]
#
# Some executables make no CUDA call, and some start processes that lose their GPU on purpose. Hence:
#   run-tests.sh compute-sanitizer --error-exitcode 1 --require-cuda-init no --target-processes application-only
export GRANUM_REQUIRE=cuda
count=0
failed=
for executable in "$(dirname "$0")"/tests/*; do
    echo "== ${executable##*/}"
    count=$((count + 1))
    "$@" "$executable" || failed="$failed ${executable##*/}"
done
if [ -n "$failed" ]; then
    echo "failed:$failed" >&2
    exit 1
fi
echo "all $count test executables passed"
END
chmod +x "$dir/run-tests.sh"

while IFS=$'\t' read -r packed built; do
    strip -o "$dir/$packed" "$built"
done <<<"$executables"
echo "packed $(wc -l <<<"$executables") executables into $dir ($(du -sh "$dir" | cut -f 1))"
