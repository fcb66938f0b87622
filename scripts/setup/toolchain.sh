# Sourced by the scripts beside this folder: installs the pinned toolchain and builds nnbench.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
preset=pinned
build=$root/build/$preset
toolchains=${NNBENCH_TOOLCHAINS:-${XDG_CACHE_HOME:-$HOME/.cache}/nnbench}
slang_wheel=slangtorch==1.3.22
test_wheels=(triton==3.9.0 onnx==1.24.0 onnxscript==0.7.2 onnx-ir==1.2.0 ml_dtypes==0.7.0 protobuf==7.37.1)

give_up() {
    echo "nnbench: $*" >&2
    exit 2
}

# A prefix is named after its package list, so a changed pin gets a new one.
prefix_for() {
    echo "$toolchains/$1-$(cksum <"$root/scripts/setup/$1-packages.txt" | cut -d' ' -f1)"
}

conda_client() {
    local client
    for client in "${MAMBA_EXE:-}" micromamba mamba "${CONDA_EXE:-}" conda; do
        command -v "$client" && return
    done
    give_up "set-up needs micromamba, mamba or conda on PATH, and found none." \
        "Install one, or build with your own packages as docs/building.md describes."
}

# install_prefix NAME [FUNCTION...] installs NAME-packages.txt once, then calls each function on it.
install_prefix() {
    local name=$1 prefix client step
    shift
    prefix=$(prefix_for "$name")
    [ -e "$prefix/.complete" ] && return
    client=$(conda_client) || exit
    mkdir -p "$toolchains"
    (
        flock 9
        [ -e "$prefix/.complete" ] && exit
        echo "nnbench: installing the $name packages in $prefix"
        rm -rf "$prefix"
        "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
            --file "$root/scripts/setup/$name-packages.txt" || give_up "could not install the $name packages"
        for step in "$@"; do "$step" "$prefix"; done
        touch "$prefix/.complete"
    ) 9>"$prefix.lock" >&2 || exit 2
}

# conda-forge's `slang` is another language; Slang's makers ship slangc in this wheel.
install_slang() {
    "$1/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore \
        --target "$1/slang" "$slang_wheel" || give_up "could not install Slang ($slang_wheel)"
    chmod +x "$1/slang/slangtorch/bin/slangc"
    ln -s ../slang/slangtorch/bin/slangc "$1/bin/slangc"
}

# conda-forge has no CSV parser. Take the system's libcsv, or unpack the distribution's package,
# which needs no root.
install_libcsv() {
    local from=/
    if [ ! -e /usr/include/csv.h ]; then
        command -v apt-get >/dev/null ||
            give_up "set-up needs libcsv: install your distribution's libcsv development package"
        from=$1/libcsv
        mkdir -p "$from/lists/partial"
        local apt=(apt-get -qq -o "Dir::State::Lists=$from/lists" -o "Dir::Cache=$from" -o "APT::Sandbox::User=$(id -un)")
        (cd "$from" && "${apt[@]}" update && "${apt[@]}" download libcsv-dev libcsv3 &&
            for package in *.deb; do dpkg -x "$package" .; done) || give_up "could not download libcsv"
    fi
    cp "$from/usr/include/csv.h" "$1/include/"
    find "$from"/usr/lib* -maxdepth 2 -name 'libcsv.so*' -exec cp -P -t "$1/lib" {} +
    rm -rf "$1/libcsv"
}

use_toolchain() {
    install_prefix build install_slang install_libcsv
    NNBENCH_TOOLCHAIN=$(prefix_for build)
    export NNBENCH_TOOLCHAIN
    export PATH=$NNBENCH_TOOLCHAIN/bin:$PATH
    # Adding lavapipe this way keeps the real GPUs visible.
    export VK_ADD_DRIVER_FILES=$NNBENCH_TOOLCHAIN/share/vulkan/icd.d/lvp_icd.x86_64.json${VK_ADD_DRIVER_FILES:+:$VK_ADD_DRIVER_FILES}
    export VK_ADD_LAYER_PATH=$NNBENCH_TOOLCHAIN/share/vulkan/explicit_layer.d${VK_ADD_LAYER_PATH:+:$VK_ADD_LAYER_PATH}
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
}

use_preset() {
    preset=$1
    build=$root/build/$preset
}

use_check_tools() {
    install_prefix check
    PATH=$(prefix_for check)/bin:$PATH
}

# conda-forge has no Triton without CUDA, and no ONNX that goes with this PyTorch.
install_test_wheels() {
    "$1/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore "${test_wheels[@]}" ||
        give_up "could not install ${test_wheels[*]}"
}

# The interpreter that the tests run Python kernels on.
use_torch() {
    install_prefix torch install_test_wheels
    NNBENCH_PYTHON=$(prefix_for torch)/bin/python
    export NNBENCH_PYTHON
}

configure() {
    grep -qsF "$NNBENCH_TOOLCHAIN/" "$build/build.ninja" && return
    cmake -S "$root" --preset "$preset" --fresh --log-level=WARNING >&2 || give_up "CMake could not configure the build"
}

# build_targets TARGET... is silent when there is nothing to do.
build_targets() {
    configure
    (
        flock 9
        ninja -C "$build" -j "${NNBENCH_JOBS:-$(nproc)}" "$@" | sed -u '/^ninja: \(Entering\|no work\)/d; /Re-checking globbed/d'
        exit "${PIPESTATUS[0]}"
    ) 9>"${NNBENCH_BUILD_LOCK:-$build/.lock}" >&2 || give_up "the build failed"
}

# The build's own binding serves Python 3.12 and later. An older interpreter needs one of its own.
build_binding_for() {
    local tag
    tag=$("$1" -c 'import sys; print(sys.implementation.cache_tag if sys.version_info < (3, 12) else "")') ||
        give_up "cannot run $1. NNBENCH_PYTHON names the interpreter for Python kernels"
    if [ -z "$tag" ]; then
        build_targets nnbench-python
        return
    fi
    local folder=$build/binding-$tag
    (
        flock 9
        [ -e "$folder/build.ninja" ] || NNBENCH_BUILD=$build cmake -S "$root/python" -B "$folder" -G Ninja --fresh \
            --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DPython_EXECUTABLE="$(command -v "$1")" || exit
        ninja -C "$folder" --quiet | sed '/^ninja: /d'
        exit "${PIPESTATUS[0]}"
    ) 9>"${NNBENCH_BUILD_LOCK:-$build/.lock}" >&2 ||
        give_up "could not build the binding for $1. It needs Python 3.10 or later, and before 3.12 its headers"
}
