#!/usr/bin/env bash
# browser.sh NNBENCH [PYTEST-ARGUMENT...] installs Firefox and Selenium once, and runs the tests of the pages.
set -euo pipefail
# shellcheck source=scripts/setup/toolchain.sh
source "$(dirname "$(readlink -f "$0")")/../../scripts/setup/toolchain.sh"

if ! (install_prefix browser); then
    [ "${CI:-}" = true ] && exit 1
    echo "skipped: the browser could not be installed"
    exit 77
fi
prefix=$(prefix_for browser)
NNBENCH_PROGRAM=$1 NNBENCH_BROWSER_PREFIX=$prefix exec "$prefix/bin/python" -B -m pytest --quiet \
    -p no:cacheprovider "$root/tests/reports" "${@:2}"
