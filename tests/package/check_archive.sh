#!/usr/bin/env bash
# check_archive.sh CPACK_CONFIG CMAKE_OPTION... with CMAKE, CPACK and OBJDUMP in the environment.
set -euo pipefail

fail() {
    echo "$*" >&2
    exit 1
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"$CPACK" --config "$1" -B packed
shift
package="$scratch/moved here"
mkdir "$package"
tar -xzf packed/nnbench-*.tar.gz -C "$package" --strip-components=1
rm -r packed

megabytes=$(du -sm --apparent-size "$package" | cut -f1)
[ "$megabytes" -lt 45 ] || fail "the package takes $megabytes MB"
if "$OBJDUMP" -p "$package/bin/nnbench" "$package"/lib/*.so* | grep -E '^ *R(UN)?PATH.*[ :]/'; then
    fail "a run path is absolute"
fi
unset LD_LIBRARY_PATH
if ldd "$package/bin/nnbench" | grep ' => ' | grep -vF "$package/" |
    grep -vE '(lib(c|m|mvec|dl|rt|pthread)\.so|ld-linux)'; then
    fail "a library other than glibc comes from outside the package"
fi

"$package/bin/nnbench" --case 'sgd count=1000' --verify-only --out built-in
grep -q ',pass,' built-in/results.csv

"$CMAKE" -S "$package/share/doc/nnbench/examples/own-kernel" -B example -DCMAKE_PREFIX_PATH="$package" "$@"
"$CMAKE" --build example
example/own-bench --case 'sgd count=1000 decay=0.1' --filter '*/user.*' --verify-only --out own
[ "$(grep -c ',user.own-sgd,.*,pass,' own/results.csv)" = 2 ] || fail "the example's kernel did not pass in both dtypes"
